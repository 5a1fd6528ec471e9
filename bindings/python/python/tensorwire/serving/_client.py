"""Makes calls over a channel of grpcio's."""

import functools
import inspect
from collections.abc import Callable, Iterable, Mapping
from types import ModuleType
from typing import Any, Self, TypeAlias

from numpy.typing import NDArray

from .._descriptions import Envelope, Metadata
from .._records import build
from .._target import Limits
from ._messages import Parameters, ParametersByName, codec, encodable, make_envelope

CallMetadata: TypeAlias = Mapping[str, str | bytes] | Iterable[tuple[str, str | bytes]] | None


class Outputs(dict[str, NDArray[Any]]):
    """A model's outputs by name. Each array is read-only, and borrows the reply where it can."""

    _fields: dict[str, Any]

    @property
    def envelope(self) -> Envelope:
        """The rest of the reply, such as the version that ran."""
        return build(Envelope, self._fields)


class Client:
    """Calls a server that speaks TF Serving's protocol, "tf", or KServe's and Triton's, "kserve".

    `channel` is your own channel of `grpc` or `grpc.aio`. Given an address, the client makes one
    that has no TLS and no cap on a message's size; with `aio=True`, one of `grpc.aio`. Over
    `grpc.aio`, await what each method returns.

    Every call takes a `timeout` in seconds and gRPC's call `metadata`. A server's error is raised
    as a `grpc.RpcError`, with its `code()` and `details()`. A reply that is malformed or past
    `limits` raises a `tensorwire.Error`.
    """

    def __init__(
        self, channel: Any, protocol: str = "tf", *, aio: bool = False, limits: Limits = None
    ) -> None:
        self._codec = codec(protocol, limits)
        self._owns_channel = isinstance(channel, str)
        if self._owns_channel:
            connect = (_grpc().aio if aio else _grpc()).insecure_channel
            channel = connect(channel, options=[("grpc.max_receive_message_length", -1)])
        self._channel, self._is_async = channel, isinstance(channel, _grpc().aio.Channel)
        if aio and not self._is_async:
            raise ValueError("aio=True needs an address, or a channel of grpc.aio")
        self._methods: dict[str, Any] = {}

    def predict(
        self,
        model: str,
        inputs: Mapping[str, Any],
        *,
        version: int | str | None = None,
        outputs: str | Iterable[str] | None = (),
        signature: str = "",
        id: str = "",
        parameters: Parameters = None,
        input_parameters: ParametersByName = None,
        output_parameters: ParametersByName = None,
        timeout: float | None = None,
        metadata: CallMetadata = None,
    ) -> Any:
        """Runs a model, and returns its `Outputs`.

        An input is an array of NumPy or of any library that has DLPack, or a list of numbers or
        strings. `version` is a number or a label. With no `outputs`, the server returns all.
        Only "tf" has a `signature`, and only "kserve" an `id` and parameters.
        """
        envelope = make_envelope(
            model, version, outputs, signature, id, parameters, input_parameters, output_parameters
        )

        def read(reply: bytes) -> Outputs:
            found = Outputs()
            found._fields = self._codec.read_reply(reply, list(envelope.outputs), found)
            return found

        request = self._codec.write(True, envelope, encodable(inputs), None)
        return self._call("predict", request, read, timeout, metadata)

    def metadata(
        self,
        model: str,
        *,
        version: int | str | None = None,
        signature: str = "",
        timeout: float | None = None,
        metadata: CallMetadata = None,
    ) -> Any:
        """Returns a model's `Metadata`: its inputs and outputs, with their dtypes and shapes."""
        query = make_envelope(model, version, signature=signature)

        def read(reply: bytes) -> Metadata:
            fields = self._codec.read_metadata(query, reply)
            for side in "inputs", "outputs":
                fields[side] = {spec["name"]: spec for spec in fields[side]}
            return build(Metadata, fields)

        request = self._codec.write_query("metadata", query)
        return self._call("metadata", request, read, timeout, metadata)

    def is_model_ready(
        self,
        model: str,
        *,
        version: int | str | None = None,
        timeout: float | None = None,
        metadata: CallMetadata = None,
    ) -> Any:
        """Whether a model can be run. One that the server does not know cannot."""
        return self._is_healthy("model-ready", make_envelope(model, version), timeout, metadata)

    def is_server_ready(
        self, *, timeout: float | None = None, metadata: CallMetadata = None
    ) -> Any:
        """Whether the server takes calls."""
        return self._is_healthy("server-ready", make_envelope(""), timeout, metadata)

    def is_server_live(self, *, timeout: float | None = None, metadata: CallMetadata = None) -> Any:
        """Whether the server is running at all."""
        return self._is_healthy("server-live", make_envelope(""), timeout, metadata)

    def close(self) -> Any:
        """Closes the channel, if the client made it."""
        if self._owns_channel:
            return self._channel.close()
        return _nothing() if self._is_async else None

    def __enter__(self) -> Self:
        if self._is_async:
            raise TypeError("a client over grpc.aio takes `async with`")
        return self

    def __exit__(self, *error: object) -> None:
        self.close()

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *error: object) -> None:
        if inspect.isawaitable(closing := self.close()):
            await closing

    def _is_healthy(
        self, call: str, query: Envelope, timeout: float | None, metadata: CallMetadata
    ) -> Any:
        read = functools.partial(self._codec.read_health, call)
        return self._call(call, self._codec.write_query(call, query), read, timeout, metadata)

    def _call(
        self,
        call: str,
        request: bytes,
        read: Callable[[bytes], Any],
        timeout: float | None,
        metadata: CallMetadata,
    ) -> Any:
        # `read` is not grpcio's deserializer, since grpcio would hide its errors.
        if call not in self._methods:
            self._methods[call] = self._channel.unary_unary(self._codec.path(call))
        pairs = tuple(metadata.items() if isinstance(metadata, Mapping) else metadata or ())
        send = functools.partial(self._methods[call], request, timeout=timeout, metadata=pairs)

        async def later() -> Any:
            try:
                return read(await send())
            except _grpc().RpcError as error:
                return _unless_unknown_model(call, error)

        try:
            return later() if self._is_async else read(send())
        except _grpc().RpcError as error:
            return _unless_unknown_model(call, error)


def _unless_unknown_model(call: str, error: Any) -> bool:
    """Raises `error`, but for the answer that a model which does not exist is not ready."""
    if call == "model-ready" and error.code() == _grpc().StatusCode.NOT_FOUND:
        return False
    if error.code() == _grpc().StatusCode.UNIMPLEMENTED:
        error.add_note('Is the protocol right? TF Serving speaks "tf", and Triton "kserve".')
    raise error


async def _nothing() -> None:
    pass


def _grpc() -> ModuleType:
    try:
        import grpc.aio  # type: ignore[import-not-found, import-untyped, unused-ignore]
    except ImportError as error:
        error.add_note("A client needs grpcio: pip install 'tensorwire[grpc]'")
        raise
    return grpc  # type: ignore[no-any-return, unused-ignore]
