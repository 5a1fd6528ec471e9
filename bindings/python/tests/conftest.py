import os

import pytest
from common import TESTDATA
from servers import KEY, SECRET, Proxy, minio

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


@pytest.fixture
def environment(proxy, monkeypatch):
    monkeypatch.setenv("AWS_ENDPOINT_URL", proxy.bucket.endpoint)
    monkeypatch.setenv("AWS_ACCESS_KEY_ID", KEY)
    monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", SECRET)
