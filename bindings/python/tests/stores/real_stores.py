"""Other people's servers, which check signatures and certificates. `run.sh` installs them."""

import base64
import datetime
import subprocess
import urllib.request
from urllib.parse import quote

import numpy as np
import pytest
from azure.storage import blob
from common import CASES, TESTDATA, every_case, records
from servers import free_port, minio, running

import tensorwire as tw

ACCOUNT, ACCOUNT_KEY = "dummyaccount", base64.b64encode(b"dummykey").decode()


class Store:
    """The bucket `models`, which has a copy of `testdata/`."""

    def __init__(self, scheme, options, put):
        self.url, self.options, self.put = f"{scheme}://models", options, put

    def fill(self):
        self.upload(TESTDATA, "testdata")
        return self

    def upload(self, folder, prefix):
        for path in filter(lambda it: it.is_file(), folder.rglob("*")):
            self.put(f"{prefix}/{path.relative_to(folder)}", path)

    def open(self, path, options=None, **more):
        return tw.open(f"{self.url}/{path}", storage_options=self.options | (options or {}), **more)


@pytest.fixture(scope="session")
def certificates(tmp_path_factory):
    folder = tmp_path_factory.mktemp("certificates")
    subprocess.run([TESTDATA.parent / "remote/tests/certificates.sh", folder], check=True)
    return folder


@pytest.fixture(autouse=True)
def trust(certificates, monkeypatch):
    monkeypatch.setenv("SSL_CERT_FILE", str(certificates / "authority.crt"))


@pytest.fixture(scope="session")
def s3(certificates):
    with minio(certificates) as bucket:
        url = f"{bucket.endpoint}/models"
        put = lambda key, path: bucket.curl("-T", path, f"{url}/{quote(key)}")
        yield Store("s3", bucket.options, put).fill()


@pytest.fixture(scope="session")
def azure(certificates):
    port = free_port()
    command = ["azurite-blob", "--blobHost", "127.0.0.1", "--blobPort", port, "--disableTelemetry"]
    command += ["--cert", certificates / "public.crt", "--key", certificates / "private.key"]
    command += ["--inMemoryPersistence", "--skipApiVersionCheck"]
    with running(command, port, AZURITE_ACCOUNTS=f"{ACCOUNT}:{ACCOUNT_KEY}"):
        endpoint, authority = f"https://127.0.0.1:{port}/{ACCOUNT}", certificates / "authority.crt"
        keys = {"account_name": ACCOUNT, "account_key": ACCOUNT_KEY}
        with blob.ContainerClient(endpoint, "models", keys, connection_verify=authority) as client:
            client.create_container()
            put = lambda key, path: client.upload_blob(key, path.read_bytes(), overwrite=True)
            yield Store("az", {"endpoint": endpoint, **keys}, put).fill()


@pytest.fixture(scope="session")
def gcs():
    port = free_port()
    command = ["gcp-storage-emulator", "start", "-qM", "--host", "127.0.0.1", "--port", port]
    with running([*command, "--default-bucket", "models"], port):
        endpoint = f"http://127.0.0.1:{port}"

        def put(key, path):
            url = f"{endpoint}/upload/storage/v1/b/models/o?uploadType=media&name={quote(key)}"
            headers = {"content-type": "application/octet-stream"}
            urllib.request.urlopen(urllib.request.Request(url, path.read_bytes(), headers)).close()

        # It cannot take an empty file.
        options = {"base_url": endpoint, "bearer_token": "dummy"}
        yield Store("gs", options, lambda key, path: path.stat().st_size and put(key, path)).fill()


@pytest.fixture(params=["s3", "azure"])
def store(request):
    return request.getfixturevalue(request.param)


@every_case
def test_every_file_gives_the_references_values(store, case):
    for size in "8388608", "1000":
        model = store.open(f"testdata/{case.path}", {"range_size": size}, **case.options)
        assert (model.format, records(model)) == (case.format, sorted(case.tensors))


# The emulator has the downloads of the XML API, but not its listings.
@pytest.mark.parametrize(
    "path", ["mlp.onnx", "onnx/external.onnx", "checkpoints/partitioned.index"]
)
def test_gcs_gives_files_by_name(gcs, path):
    model = gcs.open(f"testdata/{path}", {"range_size": "1000"})
    assert records(model) == sorted(CASES[path.removesuffix(".index")].tensors)


def test_a_large_model_loads_and_a_replaced_one_is_refused(store, tmp_path):
    values = np.arange(5 << 20, dtype="f4")
    tw.save(tmp_path / "50% [é]#1~+.safetensors", {"w": values})
    store.upload(tmp_path, "large")
    first, second = (store.open("large") for _ in range(2))
    np.testing.assert_array_equal(first.load()["w"], values)
    tw.save(tmp_path / "50% [é]#1~+.safetensors", {"w": -values})
    store.upload(tmp_path, "large")
    with pytest.raises(OSError, match="has changed"):
        second.load()


def test_patterns_find_records(store):
    url, features = f"{store.url}/testdata/rec*/ex*.tfrecord", {"point": ("float32", [4])}
    assert len(tw.Records(url, features, storage_options=store.options)) == 4


def test_a_wrong_key_and_a_missing_object_are_told_apart(store):
    name = "secret_access_key" if "secret_access_key" in store.options else "account_key"
    with pytest.raises(OSError, match="access is denied") as denied:
        store.open("testdata/mlp.onnx", {name: "d3Jvbmc="})
    assert "d3Jvbmc" not in str(denied.value)
    with pytest.raises(FileNotFoundError):
        store.open("testdata/absent.onnx")


def test_a_shared_access_signature_works_as_an_option_and_in_a_url(azure):
    expiry = datetime.datetime.now(datetime.UTC) + datetime.timedelta(hours=1)
    token = blob.generate_container_sas(ACCOUNT, "models", ACCOUNT_KEY, None, "rl", expiry)
    options = {"endpoint": azure.options["endpoint"], "account_name": ACCOUNT, "sas_key": token}
    model = tw.open("az://models/testdata/mlp", storage_options=options)
    assert records(model) == sorted(CASES["mlp"].tensors)
    model = tw.open(f"{options['endpoint']}/models/testdata/mlp.onnx?{token}")
    assert records(model) == sorted(CASES["mlp.onnx"].tensors)


def test_a_certificate_of_another_authority_or_name_is_refused(store, tmp_path, monkeypatch):
    by_name = {"endpoint": store.options["endpoint"].replace("127.0.0.1", "localhost")}
    with pytest.raises(OSError, match="certificate not valid for name"):
        store.open("testdata/mlp.onnx", by_name)
    subprocess.run([TESTDATA.parent / "remote/tests/certificates.sh", tmp_path], check=True)
    monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "authority.crt"))
    with pytest.raises(OSError, match=r"invalid peer certificate.*SSL_CERT_FILE"):
        store.open("testdata/mlp.onnx")
