"""Protobuf's own text format of some files here."""

from pathlib import Path

import onnx
from google.protobuf import text_format
from tensorflow.core.framework import graph_pb2
from tensorflow.core.protobuf import meta_graph_pb2, saved_model_pb2
from tensorflow_serving.apis import predict_pb2
from tritonclient.grpc import service_pb2

FILES = {
    "nodes/attributes.onnx": onnx.ModelProto,
    "onnx/scopes.onnx": onnx.ModelProto,
    "nodes/attributes.pb": graph_pb2.GraphDef,
    "tf/graph.meta": meta_graph_pb2.MetaGraphDef,
    "tf/saved_model/saved_model.pb": saved_model_pb2.SavedModel,
    "tf/predict-request.pb": predict_pb2.PredictRequest,
    "tf/predict-response.pb": predict_pb2.PredictResponse,
    "kserve/request.pb": service_pb2.ModelInferRequest,
}


def write(path: Path) -> None:
    with path.open("w", encoding="utf-8") as out:
        for name, message_type in FILES.items():
            message = message_type.FromString(Path(name).read_bytes())
            out.write(f"== {name} {message.DESCRIPTOR.full_name}\n")
            out.write(text_format.MessageToString(message, as_utf8=True))
