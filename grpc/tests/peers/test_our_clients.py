"""The Python and the Rust client, against Triton and against TF Serving's stubs."""

import asyncio
import os
import re
import subprocess

import grpc
import numpy as np
import pytest
from peers import (
    DATATYPES,
    ROOT,
    assert_same,
    cargo,
    every_dtype,
    free_port,
    running,
    triton_environment,
    wait_for_model,
)

import tensorwire as tw


@pytest.fixture(
    params=[("triton_address", "kserve"), ("stubs_address", "tf")], ids=lambda it: it[1]
)
def server(request):
    fixture, protocol = request.param
    return request.getfixturevalue(fixture), protocol


def finite(arrays):
    """The stubs' floats pass through Python's, which do not keep the bits of every NaN."""
    return arrays | {"float32": np.nan_to_num(arrays["float32"])}


def test_every_dtype_comes_back(server):
    sent = finite(every_dtype())
    with tw.serving.Client(*server) as client:
        assert_same(client.predict("echo", sent, timeout=60), sent)
        got = client.predict("echo", sent, version=1, outputs=["int8", "string"], timeout=60)
        assert_same(got, {name: sent[name] for name in ["int8", "string"]})
        assert (got.envelope.model, got.envelope.version) == ("echo", 1)
        for shape in (0, 3), (2, 1 << 20):
            one = {"float64": np.arange(np.prod(shape), dtype="float64").reshape(shape)}
            assert_same(client.predict("echo", one, outputs="float64", timeout=60), one)


def test_over_asyncio(server):
    async def call(sent):
        async with grpc.aio.insecure_channel(server[0]) as channel:
            client = tw.serving.Client(channel, server[1])
            return await asyncio.gather(client.predict("echo", sent), client.is_model_ready("echo"))

    sent = finite(every_dtype())
    got, is_ready = asyncio.run(call(sent))
    assert_same(got, sent)
    assert is_ready


def test_metadata_health_and_errors(server):
    with tw.serving.Client(*server) as client:
        metadata = client.metadata("echo")
        specs = {name: tw.serving.TensorSpec(name, (None, None)) for name in DATATYPES}
        assert (metadata.model, metadata.versions) == ("echo", (1,))
        assert metadata.inputs == metadata.outputs == specs
        assert client.is_model_ready("echo") and not client.is_model_ready("other")
        assert not client.is_model_ready("echo", version=2)
        with pytest.raises(grpc.RpcError) as raised:
            client.predict("other", {})
        assert (
            raised.value.code() == grpc.StatusCode.NOT_FOUND and "other" in raised.value.details()
        )


def test_what_only_triton_has(triton_address):
    with tw.serving.Client(triton_address, "kserve") as client:
        assert client.is_server_live() and client.is_server_ready()
        scores = {"float32": np.array([[0.5, 2, 1]], "float32")}
        top = {"float32": {"classification": 1}}
        got = client.predict("echo", scores, id="call-7", outputs="float32", output_parameters=top)
        assert (got.envelope.id, got["float32"].ravel().tolist()) == ("call-7", [b"2.000000:1"])
        with pytest.raises(grpc.RpcError, match="priority") as raised:
            client.predict("echo", scores, parameters={"priority": "high"})
        assert raised.value.code() == grpc.StatusCode.INVALID_ARGUMENT
    # Triton has gRPC's own health check too, which is what the other protocol uses.
    with tw.serving.Client(triton_address, "tf") as client:
        assert client.is_server_ready()


def test_what_only_tf_serving_has(stubs_address):
    with tw.serving.Client(stubs_address) as client:
        got = client.predict("echo", {}, version="stable", signature="top").envelope
        assert (got.version, got.signature) == ("stable", "top")
        assert client.metadata("echo", signature="open").inputs["x"].shape is None


def test_the_rust_client(server):
    settings = {"ECHO_ADDRESS": f"http://{server[0]}", "ECHO_PROTOCOL": server[1]}
    command = cargo("test", "--test=calls", "--", "--ignored")
    done = subprocess.run(
        command, cwd=ROOT, env=os.environ | settings, capture_output=True, text=True
    )
    assert "1 passed" in done.stdout, done.stdout + done.stderr


def test_the_manuals_examples(tmp_path, capsys):
    port = str(free_port())
    page = (ROOT / "docs/serving.md").read_text().replace("8001", port)
    first_lines, server, messages = re.findall(r"```python\n(.*?)```", page, re.DOTALL)
    (tmp_path / "server.py").write_text(server)
    command = [os.environ["TRITON_PYTHON"], tmp_path / "server.py"]
    with running(command, env=triton_environment() | {"PYTRITON_HOME": str(tmp_path)}) as process:
        wait_for_model(process, f"127.0.0.1:{port}", "double")
        exec(first_lines + messages, {})  # noqa: S102
    assert "[[2. 4. 6.]]" in capsys.readouterr().out
