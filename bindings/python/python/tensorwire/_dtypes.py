"""Between tensorwire's dtypes and NumPy's. They have the same names, but for a few."""

from types import SimpleNamespace
from typing import Any

import ml_dtypes
import numpy as np
from numpy.typing import NDArray

from . import _native
from ._errors import UnsupportedError

# A dtype's name, a shape, and little-endian bytes or else strings.
Encodable = tuple[str, tuple[int, ...], NDArray[np.uint8] | list[bytes]]

# DLPack's number for it.
_CPU = 1
_OPAQUE = ("string", "variant", "resource", "unknown")
_QUANTIZED = ("qint8", "qint16", "qint32", "quint8", "quint16")
# Elements that leave bits of their byte unused.
_MASKS = {
    "int2": 3,
    "uint2": 3,
    "int4": 15,
    "uint4": 15,
    "float4_e2m1fn": 15,
    "float6_e2m3fn": 63,
    "float6_e3m2fn": 63,
}


def to_numpy(name: str) -> np.dtype[Any]:
    if name in _OPAQUE:
        return np.dtype(object)
    dtype = np.dtype(getattr(ml_dtypes, name, name[1:] if name in _QUANTIZED else name))
    return dtype if np.little_endian else dtype.newbyteorder("<")


def name_of(dtype: Any) -> str:
    """Takes a name, or a dtype of NumPy, torch, JAX or TensorFlow."""
    if isinstance(dtype, str) and dtype in _OPAQUE + _QUANTIZED:
        return dtype
    if type(dtype).__module__ == "torch":
        return str(dtype).removeprefix("torch.")
    if hasattr(dtype, "as_datatype_enum"):
        return str(dtype.name)
    found = np.dtype(dtype)
    return "string" if found.kind in "OSUT" else found.name


def encodable(value: Any, dtype: Any = None) -> Encodable:
    name = name_of(dtype) if dtype is not None else getattr(value, "dtype_name", None)
    array = as_array(value)
    name = name or name_of(array.dtype)
    if name == "string":
        return name, array.shape, [_as_bytes(string) for string in array.reshape(-1)]
    if name in _OPAQUE:
        raise UnsupportedError(f"a {name} tensor is only written by convert")
    flat: NDArray[Any] = np.ascontiguousarray(cast(array, name)).reshape(-1).view(np.uint8)
    if name == "bool":
        flat = np.minimum(flat, 1)
    return name, array.shape, flat & _MASKS[name] if name in _MASKS else flat


def cast(array: NDArray[Any], name: str) -> NDArray[Any]:
    """Floats may round. NumPy would also wrap, cut or overflow a value, which is an error here."""
    dtype = to_numpy(name)
    if array.dtype == dtype:
        return array
    if array.dtype.kind in "SUT" or _starts_with_text(array.flat[0] if array.size else None):
        raise TypeError(f"text cannot be cast to {name}")
    given = _comparable(array)
    with np.errstate(all="ignore"):
        try:
            result = (given if dtype.kind == "c" else given.real).astype(dtype)
        except OverflowError:
            raise ValueError(f"a value does not fit {name}") from None
        got = _comparable(result)
        if "float" in name or "complex" in name:
            given = given.astype(np.complex128) if given.dtype == object else given
            lost = (np.isfinite(given) != np.isfinite(got)) | (np.isnan(given) != np.isnan(got))
            if dtype.kind != "c" and given.dtype.kind == "c":
                lost |= given.imag != 0
            # These have no infinity, and saturate.
            if name.startswith(("float4", "float6")):
                lost |= abs(given) > float(ml_dtypes.finfo(dtype).max)
        else:
            lost = given != got
    if np.any(lost):
        raise ValueError(f"{array[lost].flat[0]} does not fit {name}")
    return result


def _comparable(array: NDArray[Any]) -> NDArray[Any]:
    """NumPy cannot compare every dtype of ml_dtypes with its own. float32 holds them all."""
    return array.astype(np.float32) if array.dtype.type.__module__ == "ml_dtypes" else array


def as_array(value: Any) -> NDArray[Any]:
    if hasattr(value, "resolve_conj"):
        # torch gives NumPy no tensor that has a gradient, or a dtype of ml_dtypes.
        import torch  # type: ignore[import-not-found, unused-ignore]

        tensor = value.detach().cpu().resolve_conj().resolve_neg()
        if hasattr(ml_dtypes, name := name_of(tensor.dtype)):
            bits = tensor.view(torch.int16 if name == "bfloat16" else torch.uint8)
            return np.asarray(bits).view(to_numpy(name))
        return np.asarray(tensor)
    # CuPy has an `__array__` that only raises.
    has_array = hasattr(value, "__array__") and type(value).__module__ != "cupy"
    if hasattr(value, "__dlpack__") and not has_array:
        return _from_dlpack(value)
    if np.ma.is_masked(value):
        raise ValueError("a mask cannot be stored; pass the array's filled()")
    # NumPy's own strings would lose their trailing zeros, and all be as long as the longest.
    array = np.array(value, object) if _starts_with_text(value) else np.asarray(value)
    if isinstance(value, list | tuple) and _has_changed(value, array):
        return np.array(value, object)
    return array


def _from_dlpack(value: Any) -> NDArray[Any]:
    """NumPy takes no bfloat16 or 8-bit floats by DLPack, so those cross as integers."""
    name = None

    def export(**options: Any) -> Any:
        nonlocal name
        capsule = value.__dlpack__(**options)
        name = _native.disguise_dtype(capsule)
        return capsule

    source = SimpleNamespace(__dlpack__=export, __dlpack_device__=value.__dlpack_device__)
    # Only NumPy 2.1 and later can ask for a copy from another device.
    to_host: dict[str, Any] = {} if value.__dlpack_device__()[0] == _CPU else {"device": "cpu"}
    array = np.from_dlpack(source, **to_host)
    return array if name is None else array.view(to_numpy(name))


def _has_changed(values: Any, array: NDArray[Any]) -> bool:
    """Whether NumPy has made text of numbers or rounded integers, to give a mixed list one dtype."""
    if array.dtype.kind not in "fc":
        return array.dtype.kind in "SU"
    large = abs(array).astype(np.float64) >= 2**53
    return bool(
        large.any() and (np.array(values, object)[large] != array[large].astype(object)).any()
    )


def _starts_with_text(value: Any) -> bool:
    while isinstance(value, list | tuple) and value:
        value = value[0]
    return isinstance(value, bytes | str)


def _as_bytes(string: object) -> bytes:
    if isinstance(string, str):
        return string.encode()
    if isinstance(string, bytes):
        return bytes(string)
    raise TypeError(
        f"objects must be bytes or str, not {type(string).__name__}; give numbers one dtype"
    )
