import os

import pytest
from peers import our_service, tf_stubs, triton

# A proxy would take the calls off loopback.
for name in [name for name in os.environ if name.lower().endswith("_proxy")]:
    del os.environ[name]


@pytest.fixture(scope="session")
def triton_address(tmp_path_factory):
    with triton(tmp_path_factory.mktemp("models")) as address:
        yield address


@pytest.fixture(scope="session")
def stubs_address():
    with tf_stubs() as address:
        yield address


@pytest.fixture(scope="session")
def our_address():
    with our_service("echo") as address:
        yield address
