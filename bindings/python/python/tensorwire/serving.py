"""The bodies of gRPC calls to `/tensorflow.serving.PredictionService/Predict`."""

from collections.abc import Iterable, Mapping
from typing import Any

from . import _native
from ._model import Model, open
from ._target import Limits, listed
from ._write import for_tensorflow

__all__ = ["make_request", "read_request", "read_response"]


def make_request(
    model: str,
    inputs: Mapping[str, Any],
    *,
    version: int | str | None = None,
    signature: str = "",
    outputs: str | Iterable[str] = (),
) -> bytes:
    """Returns a serialized `PredictRequest`. `version` is a number or a label. With no `outputs`,
    the server returns all."""
    given = [(name, for_tensorflow(value)) for name, value in inputs.items()]
    return _native.encode_request(model, version, signature, given, listed(outputs))


def read_request(message: Any, *, limits: Limits = None) -> Model:
    """The inputs of a `PredictRequest`, in any buffer or as a protobuf message object."""
    return open(_serialized(message), format="tf-predict-request", limits=limits)


def read_response(message: Any, *, limits: Limits = None) -> Model:
    """The outputs of a `PredictResponse`, as in `read_response(body)["scores"].numpy()`."""
    return open(_serialized(message), format="tf-predict-response", limits=limits)


def _serialized(message: Any) -> Any:
    return message.SerializeToString() if hasattr(message, "SerializeToString") else message
