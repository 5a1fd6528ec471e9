"""Starts the servers, each on loopback and each with a model "echo" that returns its inputs."""

import contextlib
import os
import shutil
import signal
import socket
import subprocess
import sysconfig
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import grpc
import ml_dtypes
import numpy as np

import tensorwire as tw

ROOT = Path(__file__).resolve().parents[3]
NO_CAP = [("grpc.max_receive_message_length", -1)]

# Each dtype names an input and an output of "echo".
DATATYPES = {
    "bool": "BOOL",
    **{
        f"{sign}int{bits}": f"{sign.upper()}INT{bits}"
        for sign in ["", "u"]
        for bits in [8, 16, 32, 64]
    },
    **{f"float{bits}": f"FP{bits}" for bits in [16, 32, 64]},
    "bfloat16": "BF16",
    "string": "BYTES",
}

TRITON_MODEL = """
import triton_python_backend_utils as utils

class TritonPythonModel:
    def execute(self, requests):
        return [utils.InferenceResponse(request.inputs()) for request in requests]
"""


def every_dtype():
    """Random bits, so that NaNs and the extremes are among the values."""
    rng, arrays = np.random.default_rng(1), {}
    for name in DATATYPES.keys() - {"bool", "string"}:
        dtype = np.dtype(getattr(ml_dtypes, name, name))
        arrays[name] = rng.integers(0, 256, (3, 50 * dtype.itemsize), np.uint8).view(dtype)
    arrays["bool"] = rng.random((3, 50)) < 0.5
    arrays["string"] = np.array([[b"", b"\xff\0"], ["é".encode(), b"long" * 10_000]], object)
    return arrays


def assert_same(got, sent):
    assert got.keys() == sent.keys()
    for name, array in sent.items():
        assert (got[name].dtype, got[name].shape) == (array.dtype, array.shape), name
        plain = np.ndarray.tolist if array.dtype == object else np.ndarray.tobytes
        assert plain(got[name]) == plain(array), name


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


@contextlib.contextmanager
def running(command, **options):
    with subprocess.Popen(command, text=True, start_new_session=True, **options) as process:
        try:
            yield process
        finally:
            # Triton has processes of its own.
            with contextlib.suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGTERM)


def wait_for_model(process, address, model):
    for _ in range(600):
        assert process.poll() is None, "the server has ended"
        with contextlib.suppress(grpc.RpcError), tw.serving.Client(address, "kserve") as client:
            if client.is_model_ready(model, timeout=5):
                return
        time.sleep(0.3)
    raise TimeoutError(f"{model} is still not ready")


def triton_environment():
    """Triton's Python backend has to find libpython, and the packages of its own environment."""
    python = Path(os.environ["TRITON_PYTHON"])
    return os.environ | {
        "LD_LIBRARY_PATH": sysconfig.get_config_var("LIBDIR"),
        "PATH": f"{python.parent}{os.pathsep}{os.environ['PATH']}",
    }


@contextlib.contextmanager
def triton(folder):
    packages = next(Path(os.environ["TRITON_PYTHON"]).parents[1].glob("lib/python*/site-packages"))
    home, model = packages / "pytriton/tritonserver", folder / "models/echo"
    (model / "1").mkdir(parents=True)
    (model / "1/model.py").write_text(TRITON_MODEL)
    stubs = home / "python_backend_stubs" / packages.parent.name.removeprefix("python")
    shutil.copytree(home / "backends", folder / "backends")
    shutil.copy(stubs / "triton_python_backend_stub", folder / "backends/python")
    config = ['backend: "python"', "instance_group { kind: KIND_CPU }"]
    for name, datatype in DATATYPES.items():
        spec = (
            f'name: "{name}" data_type: TYPE_{datatype.replace("BYTES", "STRING")} dims: [-1, -1]'
        )
        config += [f"input {{ {spec} optional: true }}", f"output {{ {spec} }}"]
    (model / "config.pbtxt").write_text("\n".join(config))

    port = free_port()
    command = [
        home / "bin/tritonserver",
        f"--model-repository={model.parent}",
        f"--backend-directory={folder / 'backends'}",
        *["--grpc-address=127.0.0.1", f"--grpc-port={port}"],
        *["--allow-http=false", "--allow-metrics=false", "--exit-timeout-secs=1"],
    ]
    libraries = (
        f"{sysconfig.get_config_var('LIBDIR')}{os.pathsep}{packages / 'nvidia_pytriton.libs'}"
    )
    environment = triton_environment() | {"PYTHONPATH": str(packages), "LD_LIBRARY_PATH": libraries}
    with running(command, env=environment) as process:
        wait_for_model(process, f"127.0.0.1:{port}", "echo")
        yield f"127.0.0.1:{port}"


@contextlib.contextmanager
def tf_stubs():
    """A server that has only TensorFlow and TF Serving's generated code."""
    import tensorflow as tf
    from tensorflow_serving.apis import (
        get_model_metadata_pb2,
        get_model_status_pb2,
        model_service_pb2_grpc,
        predict_pb2,
        prediction_service_pb2_grpc,
    )

    def check_name(request, context):
        if request.model_spec.name != "echo":
            context.abort(
                grpc.StatusCode.NOT_FOUND, f"Servable not found: {request.model_spec.name}"
            )

    class Prediction(prediction_service_pb2_grpc.PredictionServiceServicer):
        def Predict(self, request, context):
            check_name(request, context)
            response = predict_pb2.PredictResponse(model_spec=request.model_spec)
            for name in request.output_filter or request.inputs:
                tensor = tf.io.parse_tensor(
                    request.inputs[name].SerializeToString(), request.inputs[name].dtype
                )
                proto = response.outputs[name]
                proto.ParseFromString(tf.io.serialize_tensor(tensor).numpy())
                # TF Serving answers in typed fields.
                if field := {"float32": "float_val", "int64": "int64_val"}.get(name):
                    getattr(proto, field).extend(tensor.numpy().ravel().tolist())
                    proto.ClearField("tensor_content")
            return response

        def GetModelMetadata(self, request, context):
            check_name(request, context)
            assert request.metadata_field == ["signature_def"]
            signatures = get_model_metadata_pb2.SignatureDefMap()
            shape = tf.TensorShape([None, None]).as_proto()
            default = signatures.signature_def["serving_default"]
            for name in DATATYPES:
                for info in default.inputs[name], default.outputs[name]:
                    info.dtype = tf.as_dtype(name).as_datatype_enum
                    info.tensor_shape.CopyFrom(shape)
            signatures.signature_def["open"].inputs["x"].tensor_shape.unknown_rank = True
            spec = {"name": "echo", "version": {"value": 1}}
            response = get_model_metadata_pb2.GetModelMetadataResponse(model_spec=spec)
            response.metadata["signature_def"].Pack(signatures)
            return response

    class Models(model_service_pb2_grpc.ModelServiceServicer):
        def GetModelStatus(self, request, context):
            check_name(request, context)
            state = "LOADING" if request.model_spec.version.value == 2 else "AVAILABLE"
            return get_model_status_pb2.GetModelStatusResponse(
                model_version_status=[{"version": 1, "state": state}]
            )

    server = grpc.server(ThreadPoolExecutor(2), options=NO_CAP)
    prediction_service_pb2_grpc.add_PredictionServiceServicer_to_server(Prediction(), server)
    model_service_pb2_grpc.add_ModelServiceServicer_to_server(Models(), server)
    port = server.add_insecure_port("127.0.0.1:0")
    server.start()
    try:
        yield f"127.0.0.1:{port}"
    finally:
        server.stop(None).wait()


def cargo(verb, *arguments):
    return ["cargo", verb, "--locked", "--quiet", "--package=tensorwire-grpc", *arguments]


@contextlib.contextmanager
def our_service(example):
    command = cargo("run", "--example", example, "--", "127.0.0.1:0")
    with running(command, cwd=ROOT, stdout=subprocess.PIPE) as process:
        yield process.stdout.readline().strip()
