"""ONNX's bare tensors, as in the `test_data_set_0/input_0.pb` beside a model."""

from typing import Any

from numpy.typing import NDArray

from . import _dtypes, _native

__all__ = ["make_ndarray", "make_tensor_proto"]


def make_ndarray(message: Any, *, limits: dict[str, int] | None = None) -> NDArray[Any]:
    """As `tensorwire.make_ndarray`, for ONNX's `TensorProto`."""
    return _native.decode_onnx(message, limits)


def make_tensor_proto(array: Any, *, name: str = "", dtype: Any = None) -> bytes:
    """Returns a serialized ONNX `TensorProto`. `dtype` casts as in `tensorwire.make_tensor_proto`."""
    return _native.encode_onnx(_dtypes.encodable(array, dtype), name)
