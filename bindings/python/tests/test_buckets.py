"""Against MinIO, which checks signatures and If-Match."""

import copy
import gzip
import http.server
import json
import multiprocessing
import pickle
import subprocess
import sys
import tarfile
import threading
from concurrent.futures import ProcessPoolExecutor
from multiprocessing.reduction import ForkingPickler

import numpy as np
import pytest
from common import CASES, MLP, TESTDATA, every_case, records
from servers import KEY, SECRET

import tensorwire as tw

URL = "s3://models/testdata"
WANTED = sorted(CASES["mlp"].tensors)


def command(*arguments):
    return subprocess.run(
        [sys.executable, "-m", "tensorwire", *arguments], capture_output=True, text=True
    )


@every_case
def test_every_file_gives_the_references_values(bucket, case):
    options = {"storage_options": bucket.options, **case.options}
    model = tw.open(f"{URL}/{case.path}", **options)
    assert (model.format, records(model)) == (case.format, sorted(case.tensors))
    assert records(pickle.loads(ForkingPickler.dumps(model))) == sorted(case.tensors)


@pytest.mark.usefixtures("environment")
def test_every_job_takes_a_url(tmp_path):
    assert tw.verify(f"{URL}/tf/saved_model") and tw.audit(f"{URL}/audit/table")
    assert tw.verify(f"{URL}/records/examples.tfrecord").records == 4
    assert tw.diff(f"{URL}/onnx/external.onnx", TESTDATA / "onnx/external.onnx")
    assert tw.convert(f"{URL}/mlp", tmp_path / "out.index").tensors == len(WANTED)
    assert tw.compat.list_variables(f"{URL}/mlp/") == [(it[0], list(it[2])) for it in WANTED]
    (batch,) = tw.read_examples(f"{URL}/records/examples.tfrecord", {"point": ("float32", [4])})
    assert batch["point"].shape == (4, 4)


@pytest.mark.usefixtures("environment")
@pytest.mark.parametrize(
    "arguments",
    [
        "ls --digest mlp",
        "info --json tf/saved_model",
        "show mlp.onnx fc1.bias",
        "dump mlp.onnx",
        "verify --all-checkpoints mlp",
        "info records/examples.tfrecord",
    ],
)
def test_the_command_says_what_it_says_of_the_disk(arguments):
    def run(prefix):
        is_path = lambda word: (TESTDATA / word).exists()
        done = command(*(f"{prefix}/{it}" if is_path(it) else it for it in arguments.split()))
        assert done.returncode == 0, done.stderr
        return done.stdout.replace(str(prefix), "")

    assert run(URL) == run(TESTDATA)


@pytest.mark.usefixtures("environment")
def test_archives_and_compressed_files(bucket, tmp_path):
    for name, mode in ("a.tar", "w"), ("a.tgz", "w:gz"):
        with tarfile.open(tmp_path / name, mode) as archive:
            archive.add(TESTDATA / "mlp", "run")
    (tmp_path / "m.onnx.gz").write_bytes(gzip.compress(MLP.read_bytes()))
    bucket.upload(tmp_path, "packed")
    for name in "a.tar", "a.tgz", "a.tar/run/ckpt-1500":
        assert records(pickle.loads(pickle.dumps(tw.open(f"s3://models/packed/{name}")))) == WANTED
    assert tw.diff("s3://models/packed/m.onnx.gz", MLP)


@pytest.mark.usefixtures("environment")
def test_ls_takes_at_most_four_requests_and_rows_cost_rows(bucket, proxy, tmp_path):
    values = np.arange(4 << 20, dtype="f4").reshape(-1, 1024)
    tw.save(tmp_path / "ckpt.index", {"a": values, "b": values})
    tw.save(tmp_path / "m.safetensors", {"a": values})
    bucket.upload(tmp_path, "large")
    shown = command("show", "s3://models/large/m.safetensors", "a", "--slice", "1024,:3")
    assert "1048577" in shown.stdout and proxy.take()[1].total() < 200_000
    for path in "large/ckpt", "large/ckpt.index", "testdata/mlp":
        assert command("ls", f"s3://models/{path}").returncode == 0
        assert len(proxy.take()[0]) <= 4
    unchecked = tw.open("s3://models/large/ckpt", checksums=False)
    np.testing.assert_array_equal(unchecked["b"][100:110], values[100:110])
    assert proxy.take()[1].total() < 100_000
    assert tw.verify("s3://models/large/ckpt").with_checksum == 2
    assert proxy.take()[1].total() < 2 * values.nbytes + 100_000


@pytest.mark.usefixtures("environment")
def test_a_pickle_has_no_secret_of_the_environment_and_refuses_a_change(bucket, tmp_path):
    tw.save(tmp_path / "ckpt.index", {"w": np.zeros(100_000)})
    bucket.upload(tmp_path, "changing")
    model = tw.open("s3://models/changing/ckpt")
    pickled = pickle.dumps(model)
    assert KEY.encode() not in pickled and SECRET.encode() not in pickled
    tw.save(tmp_path / "ckpt.index", {"w": np.ones(100_000)})
    bucket.upload(tmp_path, "changing")
    for read in model.load, lambda: pickle.loads(pickled):
        with pytest.raises(tw.FileError, match="has changed"):
            read()


def test_a_plain_pickle_has_no_secret_of_the_options(bucket, monkeypatch):
    model = tw.open(f"{URL}/mlp", storage_options=bucket.options)
    for pickled in map(pickle.dumps, [model, model.entries[0]]):
        assert KEY.encode() not in pickled and SECRET.encode() not in pickled
    assert records(copy.copy(model)) == records(copy.deepcopy(model)) == WANTED
    with pytest.raises(PermissionError, match="pickled without its keys"):
        pickle.loads(pickled)
    monkeypatch.setenv("AWS_ACCESS_KEY_ID", KEY)
    monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", SECRET)
    assert records(pickle.loads(pickle.dumps(model))) == WANTED


class Presigned(http.server.BaseHTTPRequestHandler):
    """Has one file, for whoever has the secret in the query."""

    def do_GET(self):
        data = MLP.read_bytes()
        start, stop = map(int, self.headers["Range"].removeprefix("bytes=").split("-"))
        part = data[start : stop + 1]
        self.send_response(206 if SECRET in self.path else 403)
        self.send_header("Content-Range", f"bytes {start}-{start + len(part) - 1}/{len(data)}")
        self.end_headers()
        self.wfile.write(part)


@pytest.mark.parametrize("method", ["fork", "spawn"])
def test_multiprocessing_carries_keys_and_queries(bucket, mock, method):
    mock.RequestHandlerClass = Presigned
    presigned = tw.open(f"{mock.url}/m.onnx?signature={SECRET}")
    assert SECRET.encode() not in pickle.dumps(presigned)
    with ProcessPoolExecutor(1, multiprocessing.get_context(method)) as pool:
        for model in presigned, tw.open(f"{URL}/mlp.onnx", storage_options=bucket.options):
            assert pool.submit(records, model).result() == sorted(CASES["mlp.onnx"].tensors)


@pytest.mark.usefixtures("environment")
def test_the_client_survives_fork():
    model = tw.open(f"{URL}/mlp")
    model.entries[0].numpy()

    def child():
        sys.exit(not records(model) == records(tw.open(f"{URL}/mlp")) == WANTED)

    process = multiprocessing.get_context("fork").Process(target=child, daemon=True)
    process.start()
    process.join(60)
    assert process.exitcode == 0 and records(model) == WANTED


def test_errors_are_clear_and_show_no_secret(bucket):
    with pytest.raises(FileNotFoundError, match="mlp.onx.*mlp.onnx"):
        tw.open(f"{URL}/mlp.onx", storage_options=bucket.options)
    with pytest.raises(FileNotFoundError, match="no such bucket"):
        tw.open("s3://modles/testdata/mlp.onnx", storage_options=bucket.options)
    wrong = bucket.options | {"secret_access_key": "wrongsecret"}
    with pytest.raises(PermissionError, match="403") as raised:
        tw.open(f"{URL}/mlp", storage_options=wrong)
    assert "wrongsecret" not in repr(raised.value) and KEY not in repr(raised.value)
    presigned = f"{bucket.endpoint}/models/testdata/mlp.onnx?X-Amz-Signature={SECRET}"
    for arguments in ["ls"], ["dump"], ["verify", "--json", presigned], ["diff", MLP], ["audit"]:
        done = command(*arguments, presigned)
        assert done.returncode == 2 and "mlp.onnx" in done.stderr
        assert SECRET not in done.stdout + done.stderr


@pytest.mark.usefixtures("environment")
def test_http_never_takes_the_environments_credentials(proxy):
    with pytest.raises(PermissionError):
        tw.open(f"{proxy.bucket.endpoint}/models/testdata/mlp.onnx")
    assert not any(KEY in request for request in proxy.take()[0])


def test_an_option_goes_before_the_environment(bucket, proxy, monkeypatch):
    monkeypatch.setenv("AWS_ENDPOINT_URL_S3", proxy.bucket.endpoint)
    monkeypatch.setenv("AWS_SESSION_TOKEN", "another")
    assert records(tw.open(f"{URL}/mlp", storage_options=bucket.options)) == WANTED
    assert not proxy.take()[0]


class Mock(http.server.BaseHTTPRequestHandler):
    """Stands in for a machine's metadata service, and for a hub that has nothing."""

    def do_GET(self):
        self.server.asked.append((self.path, self.headers["Authorization"]))
        keys = {
            "AccessKeyId": KEY,
            "SecretAccessKey": SECRET,
            "Token": "",
            "Expiration": "2100-01-01T00:00:00Z",
        }
        body = json.dumps(keys) if self.path.endswith("/role") else "role"
        self.send_response(200 if self.path.startswith("/latest") else 404)
        self.end_headers()
        self.wfile.write(body.encode())

    do_PUT = do_GET


@pytest.fixture
def mock():
    with http.server.HTTPServer(("127.0.0.1", 0), Mock) as server:
        server.asked, server.url = [], f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        yield server
        server.shutdown()


def test_with_no_keys_access_is_anonymous_unless_the_lookup_is_asked_for(proxy, mock):
    options = {"endpoint": proxy.bucket.endpoint, "metadata_endpoint": mock.url}
    with pytest.raises(PermissionError):
        tw.open(f"{URL}/mlp", storage_options=options)
    assert not mock.asked and not any("authorization" in it for it in proxy.take()[0])
    model = tw.open(f"{URL}/mlp", storage_options=options | {"instance_metadata": True})
    assert mock.asked and records(model) == WANTED


def test_the_hubs_variables(mock, monkeypatch):
    monkeypatch.setenv("HF_ENDPOINT", mock.url)
    monkeypatch.setenv("HF_TOKEN", SECRET)
    with pytest.raises(FileNotFoundError):
        tw.open("hf://owner/name@v2/onnx/model.onnx")
    assert mock.asked[0] == ("/owner/name/resolve/v2/onnx/model.onnx", f"Bearer {SECRET}")


@pytest.mark.usefixtures("environment")
def test_the_environment_as_a_windows_file_or_a_slip_leaves_it(proxy, monkeypatch):
    monkeypatch.setenv("AWS_ACCESS_KEY_ID", f"{KEY}\r")
    monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", f"{SECRET}\r\n")
    monkeypatch.setenv("AWS_SESSION_TOKEN", "")
    assert records(tw.open(f"{URL}/mlp")) == WANTED
    monkeypatch.setenv("AWS_ENDPOINT_URL", proxy.bucket.endpoint.removeprefix("http://"))
    with pytest.raises(ValueError, match="AWS_ENDPOINT_URL must be an http"):
        tw.open(f"{URL}/mlp")


@pytest.mark.parametrize(
    "path", ["models/testdata/mlp", "models/testdata/mlp.onnx", "other/m.onnx"]
)
def test_an_error_says_that_the_files_of_aws_were_not_read(bucket, path, tmp_path, monkeypatch):
    def refusal(options):
        with pytest.raises(OSError) as error:
            tw.open(f"s3://{path}", storage_options=options)
        return str(error.value)

    anonymous, advice = {"endpoint": bucket.endpoint}, "AWS_PROFILE and ~/.aws were not read"
    wrong_keys = bucket.options | {"secret_access_key": "wrong"}
    monkeypatch.setenv("HOME", str(tmp_path))
    assert advice not in refusal(anonymous)
    (tmp_path / ".aws").mkdir()
    assert advice in refusal(anonymous) and advice not in refusal(wrong_keys)
    monkeypatch.setenv("AWS_PROFILE", "dummy")
    assert advice in refusal(wrong_keys)
