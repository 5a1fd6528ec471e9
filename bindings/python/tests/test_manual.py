import re

import pytest
from common import TESTDATA


@pytest.mark.parametrize("page", ["README.md", "docs/python.md"])
def test_the_manuals_examples_run(page, monkeypatch):
    monkeypatch.chdir(TESTDATA.parent)
    blocks = re.findall(r"```python\n(.*?)```", (TESTDATA.parent / page).read_text(), re.DOTALL)
    assert blocks
    exec("\n".join(blocks), {})  # noqa: S102
