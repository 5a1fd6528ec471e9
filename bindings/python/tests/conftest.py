import os

import pytest
from common import TESTDATA
from servers import Proxy, minio

# Whoever runs the tests may have real credentials, endpoints and proxies.
for name in list(os.environ):
    if name.startswith(("AWS_", "AZURE_", "GOOGLE_", "HF_TOKEN")) or name.lower().endswith(
        "_proxy"
    ):
        del os.environ[name]


@pytest.fixture(scope="session")
def bucket():
    with minio() as bucket:
        bucket.upload(TESTDATA, "testdata")
        yield bucket


@pytest.fixture
def proxy(bucket):
    with Proxy(bucket) as proxy:
        yield proxy
