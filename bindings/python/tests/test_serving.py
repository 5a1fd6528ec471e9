"""The client against a server made of the four functions. `grpc/tests/peers` has real ones."""

import asyncio
import gzip
import threading
from concurrent.futures import ThreadPoolExecutor

import grpc
import ml_dtypes
import numpy as np
import pytest
from common import CASES, DTYPES, TESTDATA, records, run_python

import tensorwire as tw

every_protocol = pytest.mark.parametrize("protocol", ["tf", "kserve"])
X = {"x": np.arange(6, dtype="float32").reshape(2, 3)}


class Models(grpc.GenericRpcHandler):
    """What it does depends on the model's name."""

    def service(self, details):
        protocol = "tf" if details.method.startswith("/tensorflow") else "kserve"

        def predict(body, context):
            request = tw.serving.read_request(body, protocol=protocol)
            model, outputs = request.envelope.model, request
            if model == "slow":
                context.add_callback((ended := threading.Event()).set)
                ended.wait(10)
            elif model == "whoami":
                outputs = {"token": dict(context.invocation_metadata())["authorization"]}
            elif model == "short":
                return tw.serving.make_response(model, X, protocol=protocol).replace(
                    b"\x03", b"\x04"
                )
            elif model == "fill":
                return b"\x0a\x0e\x0a\x01x\x12\x09\x08\x01\x12\x05\x12\x03\x08\x80\x08"
            elif model != "echo":
                context.abort(grpc.StatusCode.NOT_FOUND, "no such model")
            version = request.envelope.version
            return tw.serving.make_response(model, outputs, protocol=protocol, version=version)

        return grpc.unary_unary_rpc_method_handler(predict)


@pytest.fixture(scope="module")
def address():
    options = [("grpc.max_receive_message_length", -1)]
    server = grpc.server(ThreadPoolExecutor(2), handlers=[Models()], options=options)
    port = server.add_insecure_port("127.0.0.1:0")
    server.start()
    yield f"127.0.0.1:{port}"
    server.stop(None).wait()


def test_tritons_messages_are_read_and_written_again():
    body = (TESTDATA / "kserve/request.pb").read_bytes()
    request = tw.serving.read_request(body, protocol="kserve")
    assert records(request) == sorted(CASES["kserve/request.pb"].tensors)
    fields = vars(request.envelope) | {"inputs": request}
    assert fields["parameters"] == {
        "greedy": True,
        "priority": 9,
        "seed": -4,
        "style": "terse",
        "temperature": 0.5,
    }
    again = tw.serving.make_request(**fields, protocol="kserve")
    assert tw.serving.read_request(again, protocol="kserve").envelope == request.envelope

    response = tw.serving.make_response("ranker", request, protocol="kserve", id="call-7")
    assert response == (TESTDATA / "kserve/response.pb").read_bytes()


@every_protocol
def test_outputs_are_read_only_and_borrow_the_reply(address, protocol):
    large = np.arange(2 << 20, dtype="float32")
    with tw.serving.Client(address, protocol) as client:
        got = client.predict("echo", {"large": large, "words": ["é"], "n": 1}, version="stable")
    assert np.array_equal(got["large"], large) and got.envelope.version == "stable"
    assert not got["large"].flags.writeable and not got["large"].flags.owndata
    assert (got["words"].tolist(), got["n"].dtype, got["n"].shape) == (["é".encode()], "int32", ())


@every_protocol
def test_the_users_channel_keeps_its_settings_and_stays_open(address, protocol):
    with grpc.insecure_channel(address) as channel:
        with tw.serving.Client(channel, protocol) as client, pytest.raises(grpc.RpcError) as raised:
            client.predict("echo", {"x": np.zeros(1 << 20)})
        assert raised.value.code() == grpc.StatusCode.RESOURCE_EXHAUSTED
        got = client.predict("whoami", {}, metadata={"authorization": "Bearer dummy"})
        assert got["token"] == b"Bearer dummy"


@every_protocol
@pytest.mark.parametrize("aio", [False, True])
def test_each_failure_says_why(address, protocol, aio):
    def predict(model, **options):
        async def later():
            async with tw.serving.Client(address, protocol, aio=True) as client:
                return await client.predict(model, X, **options)

        if aio:
            return asyncio.run(later())
        with tw.serving.Client(address, protocol) as client:
            return client.predict(model, X, **options)

    assert np.array_equal(predict("echo")["x"], X["x"])
    with pytest.raises(grpc.RpcError) as raised:
        predict("other")
    assert (raised.value.code().name, raised.value.details()) == ("NOT_FOUND", "no such model")
    with pytest.raises(grpc.RpcError, match="DEADLINE_EXCEEDED"):
        predict("slow", timeout=0.05)
    with pytest.raises(tw.MalformedError, match='lacks the output "y"'):
        predict("echo", outputs="y")
    with pytest.raises(tw.MalformedError, match='tensor "x".*32 bytes, but 24'):
        predict("short")


def test_a_reply_past_a_limit_is_refused(address):
    with tw.serving.Client(address) as client:
        assert client.predict("fill", {})["x"].shape == (1024,)
    with (
        tw.serving.Client(address, limits={"expansion": 1000}) as client,
        pytest.raises(tw.LimitError),
    ):
        client.predict("fill", {})


class OnlyDLPack:
    def __init__(self, source):
        self.__dlpack__, self.__dlpack_device__ = source.__dlpack__, source.__dlpack_device__


@pytest.mark.parametrize("dtype", ["float32", "int64", "bool", "bfloat16", "float8_e4m3fn"])
def test_anything_with_dlpack_is_an_input(dtype):
    (entry, *_) = (it for it in tw.open(DTYPES).entries if it.dtype_name == dtype)
    got = tw.serving.read_request(tw.serving.make_request("m", {"x": OnlyDLPack(entry)}))["x"]
    assert (got.dtype, got.shape, got.numpy().tobytes()) == (
        entry.dtype,
        entry.shape,
        entry.numpy().tobytes(),
    )


@every_protocol
def test_strided_and_big_endian_arrays_keep_their_values(protocol):
    sent = {
        "a": X["x"].T,
        "b": X["x"].astype(">f8"),
        "c": OnlyDLPack(X["x"].T),
        "d": X["x"].T.astype(ml_dtypes.bfloat16),
    }
    got = tw.serving.read_request(
        tw.serving.make_request("m", sent, protocol=protocol), protocol=protocol
    )
    assert all(np.array_equal(got[name].numpy(), X["x"].T) for name in "acd")
    assert np.array_equal(got["b"].numpy(), X["x"])


@pytest.mark.parametrize("dtype", ["float64", "int64", "float16"])
def test_lists_of_numpys_values_keep_their_dtype(dtype):
    row = np.array([0.1, 3], dtype)
    for batch in [row, row], [list(row), [row[0], row[1]]]:
        got = tw.serving.read_request(tw.serving.make_request("m", {"x": batch}))["x"].numpy()
        assert (got.dtype, got.tolist()) == (dtype, [row.tolist()] * 2)


@every_protocol
def test_arrays_can_be_aligned_behind_grpcs_prefix(protocol):
    body = tw.serving.make_request("m", X, protocol=protocol, aligned_behind=5)
    assert (5 + body.index(X["x"].tobytes())) % 64 == 0


@every_protocol
def test_a_peers_bytes_are_never_a_path_or_an_archive(protocol):
    body = tw.serving.make_request("m", X, protocol=protocol)
    with pytest.raises(tw.MalformedError):
        tw.serving.read_request(gzip.compress(body), protocol=protocol)
    with pytest.raises(TypeError):
        tw.serving.read_request(str(TESTDATA / "tf/predict-request.pb"), protocol=protocol)


def test_what_a_protocol_cannot_carry_is_refused():
    with pytest.raises(ValueError, match="no parameters"):
        tw.serving.make_request("m", X, parameters={"seed": 1})
    with pytest.raises(tw.UnsupportedError, match="KServe has no complex128"):
        tw.serving.make_request("m", {"x": np.array(1j)}, protocol="kserve")
    with pytest.raises(TypeError, match='"seed" must be a bool, an int of 64 bits'):
        tw.serving.make_request("m", X, protocol="kserve", parameters={"seed": 2**64})
    with pytest.raises(TypeError, match="version must be an int or a str"):
        tw.serving.make_request("m", X, version=1.0)
    with pytest.raises(ValueError, match="no protocol is called http"):
        tw.serving.Client("127.0.0.1:1", "http")


def test_neither_protobuf_nor_grpcio_is_imported_for_messages():
    code = "import sys, tensorwire as tw; tw.serving.read_request(tw.serving.make_request('m', {'x': 1}))"
    assert (
        run_python(f"{code}; print({{'grpc', 'google.protobuf'}} & set(sys.modules))") == "set()\n"
    )
