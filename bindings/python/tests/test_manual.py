import os
import re
import subprocess
import sys

import pytest
from common import TESTDATA


def code(page, language):
    blocks = re.findall(
        rf"```{language}\n(.*?)```", (TESTDATA.parent / page).read_text(), re.DOTALL
    )
    assert blocks
    return "\n".join(blocks)


@pytest.mark.parametrize("page", ["README.md", "docs/python.md", "docs/training.md"])
def test_the_manuals_examples_run(page, monkeypatch):
    monkeypatch.chdir(TESTDATA.parent)
    exec(code(page, "python"), {})  # noqa: S102


@pytest.mark.usefixtures("environment")
def test_the_guides_commands_run(tmp_path, monkeypatch):
    (tmp_path / "testdata").symlink_to(TESTDATA)
    monkeypatch.setenv("PATH", os.path.dirname(sys.executable), prepend=os.pathsep)
    subprocess.run(["bash", "-exc", code("docs/guide.md", "sh")], cwd=tmp_path, check=True)
    assert (tmp_path / "out/hidden.npz").exists()
