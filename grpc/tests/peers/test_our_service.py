"""The Rust service, called by Triton's client and by TF Serving's stubs."""

import grpc
import numpy as np
import pytest
import tensorflow as tf
import tritonclient.grpc as triton
from peers import DATATYPES, NO_CAP, ROOT, assert_same, every_dtype, our_service
from tensorflow_serving.apis import (
    get_model_metadata_pb2,
    get_model_status_pb2,
    model_service_pb2_grpc,
    predict_pb2,
    prediction_service_pb2_grpc,
)
from tritonclient.grpc import service_pb2, service_pb2_grpc
from tritonclient.utils import InferenceServerException


@pytest.fixture
def channel(our_address):
    with grpc.insecure_channel(our_address, options=NO_CAP) as channel:
        yield channel


def triton_input(name, array, datatype):
    return triton.InferInput(name, list(array.shape), datatype).set_data_from_numpy(array)


def test_tritons_client_gets_every_dtype_back(our_address):
    sent = every_dtype() | {"float64": np.ones((2, 1 << 20))}
    inputs = [triton_input(name, array, DATATYPES[name]) for name, array in sent.items()]
    parameters = {"greedy": True, "seed": -4, "style": "terse", "temperature": 0.5}
    with triton.InferenceServerClient(our_address) as client:
        result = client.infer("echo", inputs, "3", request_id="call-7", parameters=parameters)
        assert_same({name: result.as_numpy(name) for name in sent}, sent)
        response = result.get_response()
        assert (response.model_name, response.model_version, response.id) == ("echo", "3", "call-7")
        assert {
            name: it.ListFields()[0][1] for name, it in response.parameters.items()
        } == parameters
        result = client.infer("echo", inputs, outputs=[triton.InferRequestedOutput("int8")])
        assert [output.name for output in result.get_response().outputs] == ["int8"]


def test_tritons_client_gets_metadata_health_and_errors(our_address):
    with triton.InferenceServerClient(our_address) as client:
        assert (
            client.is_server_live() and client.is_server_ready() and client.is_model_ready("echo")
        )
        assert client.get_server_metadata().name == "tensorwire"
        (spec,) = client.get_model_metadata("echo").inputs
        assert (spec.name, spec.datatype, spec.shape) == ("x", "FP32", [-1, 4])
        with pytest.raises(InferenceServerException, match="NOT_FOUND.*the only model"):
            client.get_model_metadata("other")
        with pytest.raises(InferenceServerException, match="RESOURCE_EXHAUSTED.*max_message_size"):
            client.infer("echo", [triton_input("x", np.zeros(9 << 20), "FP64")])
        assert client.is_server_ready()


def test_typed_contents_and_a_bad_request(channel):
    stub = service_pb2_grpc.GRPCInferenceServiceStub(channel)
    tensor = {
        "name": "x",
        "datatype": "INT16",
        "shape": [3],
        "contents": {"int_contents": [-1, 300]},
    }
    with pytest.raises(grpc.RpcError, match='tensor "x".*3 values, but 2') as raised:
        stub.ModelInfer(service_pb2.ModelInferRequest(model_name="echo", inputs=[tensor]))
    assert raised.value.code() == grpc.StatusCode.INVALID_ARGUMENT
    request = service_pb2.ModelInferRequest(model_name="echo", inputs=[tensor | {"shape": [2]}])
    assert triton.InferResult(stub.ModelInfer(request)).as_numpy("x").tolist() == [-1, 300]


def test_tf_servings_stubs_get_every_dtype_back(channel):
    sent = every_dtype() | {"complex64": np.array([1 + 2j], "complex64"), "scalar": np.array(7)}
    inputs = {name: tf.make_tensor_proto(array) for name, array in sent.items()}
    inputs["fill"], sent["fill"] = (
        tf.make_tensor_proto(1.5, shape=[2, 2]),
        np.full((2, 2), 1.5, "f4"),
    )
    spec = {"name": "echo", "version_label": "stable", "signature_name": "top"}
    request = predict_pb2.PredictRequest(model_spec=spec, inputs=inputs)
    response = prediction_service_pb2_grpc.PredictionServiceStub(channel).Predict(request)
    assert_same({name: tf.make_ndarray(proto) for name, proto in response.outputs.items()}, sent)
    assert response.model_spec == request.model_spec


def test_tf_servings_stubs_get_metadata_and_status(channel):
    spec = {"name": "echo"}
    request = get_model_metadata_pb2.GetModelMetadataRequest(
        model_spec=spec, metadata_field=["signature_def"]
    )
    response = prediction_service_pb2_grpc.PredictionServiceStub(channel).GetModelMetadata(request)
    signatures = get_model_metadata_pb2.SignatureDefMap()
    assert response.metadata["signature_def"].Unpack(signatures)
    info = signatures.signature_def["serving_default"].inputs["x"]
    assert (info.dtype, tf.TensorShape(info.tensor_shape).as_list()) == (tf.float32, [None, 4])

    request = get_model_status_pb2.GetModelStatusRequest(model_spec=spec)
    (status,) = (
        model_service_pb2_grpc.ModelServiceStub(channel)
        .GetModelStatus(request)
        .model_version_status
    )
    assert status.state == status.AVAILABLE


def test_the_example_server_answers_as_tensorflow_did():
    samples, expected = (
        tf.io.parse_tensor((ROOT / f"testdata/mlp-{name}.pb").read_bytes(), tf.float32).numpy()
        for name in ["input", "output"]
    )
    with our_service("server") as address, triton.InferenceServerClient(address) as client:
        result = client.infer("waves", [triton_input("samples", samples, "FP32")])
        np.testing.assert_allclose(result.as_numpy("probabilities"), expected, atol=1e-5)
