"""The bodies of calls that run a model, for servers and for any transport."""

from collections.abc import Iterable, Mapping
from typing import Any, TypeAlias

from .. import _native
from .._descriptions import Envelope, Parameter
from .._model import Model, open
from .._target import Limits, listed
from .._write import for_tensorflow

Parameters: TypeAlias = Mapping[str, Parameter] | None
ParametersByName: TypeAlias = Mapping[str, Mapping[str, Parameter]] | None


def make_request(
    model: str,
    inputs: Mapping[str, Any],
    *,
    protocol: str = "tf",
    version: int | str | None = None,
    outputs: str | Iterable[str] | None = (),
    signature: str = "",
    id: str = "",
    parameters: Parameters = None,
    input_parameters: ParametersByName = None,
    output_parameters: ParametersByName = None,
    aligned_behind: int | None = None,
) -> bytes:
    """Returns a serialized `PredictRequest` or `ModelInferRequest`.

    The arguments are those of `Client.predict`. With `aligned_behind=n`, each array starts a
    multiple of 64 bytes into a buffer that holds `n` other bytes and then the message.
    """
    envelope = make_envelope(
        model, version, outputs, signature, id, parameters, input_parameters, output_parameters
    )
    return codec(protocol).write(True, envelope, encodable(inputs), aligned_behind)


def make_response(
    model: str,
    outputs: Mapping[str, Any],
    *,
    protocol: str = "tf",
    version: int | str | None = None,
    signature: str = "",
    id: str = "",
    parameters: Parameters = None,
    output_parameters: ParametersByName = None,
    aligned_behind: int | None = None,
) -> bytes:
    """Returns a serialized `PredictResponse` or `ModelInferResponse`, as `make_request` would."""
    envelope = make_envelope(model, version, (), signature, id, parameters, None, output_parameters)
    return codec(protocol).write(False, envelope, encodable(outputs), aligned_behind)


def read_request(message: Any, *, protocol: str = "tf", limits: Limits = None) -> Model:
    """The inputs of a request, in any buffer or as a protobuf message object.

    Its `envelope` has the model's name and all else. A request whose sizes, counts or datatypes
    disagree raises a `tensorwire.Error`.
    """
    return _read(message, protocol, "request", limits)


def read_response(message: Any, *, protocol: str = "tf", limits: Limits = None) -> Model:
    """The outputs of a response, as in `read_response(body)["scores"].numpy()`."""
    return _read(message, protocol, "response", limits)


def _read(message: Any, protocol: str, direction: str, limits: Limits) -> Model:
    body = message.SerializeToString() if hasattr(message, "SerializeToString") else message
    # `open` alone would take a peer's text for a path, and unpack its archives.
    codec(protocol, limits).check(direction == "request", body)
    family = "tf-predict" if protocol == "tf" else protocol
    return open(body, format=f"{family}-{direction}", limits=limits)


def codec(protocol: str, limits: Limits = None) -> _native.Codec:
    return _native.Codec(protocol, None if limits is None else dict(limits))


def encodable(arrays: Mapping[str, Any]) -> list[tuple[str, Any]]:
    if not isinstance(arrays, Mapping):
        raise TypeError('give the tensors by name, as in {"x": array}')
    found = []
    for name, value in arrays.items():
        try:
            found.append((name, for_tensorflow(value)))
        except (TypeError, ValueError) as error:
            error.add_note(f"This is about the tensor {name!r}.")
            raise
    return found


def make_envelope(
    model: str,
    version: int | str | None = None,
    outputs: str | Iterable[str] | None = (),
    signature: str = "",
    id: str = "",
    parameters: Parameters = None,
    input_parameters: ParametersByName = None,
    output_parameters: ParametersByName = None,
) -> Envelope:
    return Envelope(
        model,
        version,
        () if outputs is None else tuple(listed(outputs)),
        signature,
        id,
        dict(parameters or {}),
        {name: dict(own) for name, own in (input_parameters or {}).items()},
        {name: dict(own) for name, own in (output_parameters or {}).items()},
    )
