import sys
from collections.abc import Callable, Sequence
from typing import Any, Self, TypeAlias, TypedDict, final, type_check_only

from numpy.typing import NDArray

from ._dtypes import Encodable
from ._target import Path, Target

__all__ = [
    "VERSION",
    "Buffer",
    "ExampleReader",
    "Features",
    "Model",
    "audit",
    "convert",
    "decode_onnx",
    "diff",
    "encode_onnx",
    "encode_request",
    "encode_tensor",
    "make_ndarray",
    "run_command",
    "save",
    "tf_dtype",
    "verify",
]

_Chosen: TypeAlias = tuple[list[str], list[str], bool, bool]
_Fields: TypeAlias = dict[str, Any]
_Part: TypeAlias = tuple[int, list[tuple[int, int]]]
_Progress: TypeAlias = Callable[[int, int], object] | None

VERSION: str

@type_check_only
class _Details(TypedDict):
    human_name: str | None
    is_optimizer_state: bool
    scope: str
    weight: _Fields | None

@final
class Buffer:
    if sys.version_info >= (3, 12):
        def __buffer__(self, flags: int, /) -> memoryview: ...

@final
class Model:
    def __new__(cls, target: Target, weights: bool) -> Self: ...
    def close(self) -> None: ...
    def summary(self) -> tuple[str, str, int]: ...
    def files(self) -> tuple[str | None, list[str]]: ...
    def versions(self) -> list[tuple[str, int, str]] | None: ...
    def keys(self) -> list[str]: ...
    def find(self, name: str) -> int: ...
    def identify(self, position: int) -> tuple[str, str, tuple[int, ...]]: ...
    def details(self, position: int) -> _Details: ...
    def describe(self) -> tuple[_Fields | None, list[_Fields], _Fields | None]: ...
    def view(self, position: int) -> NDArray[Any] | None: ...
    def read(self, part: _Part, writable: bool) -> NDArray[Any]: ...
    def read_flat(self, position: int) -> NDArray[Any]: ...
    def load(
        self, parts: list[_Part], whole: bool, dtype: str | None, threads: int, progress: _Progress
    ) -> list[NDArray[Any]]: ...
    def dlpack(self, position: int, copy: bool, versioned: bool) -> object: ...
    def verify(self, number: int, count: int, finite: bool) -> _Fields: ...

@final
class Features:
    def __new__(
        cls, features: list[tuple[str, str, Sequence[int] | None, Encodable | None]]
    ) -> Self: ...

@final
class ExampleReader:
    def __new__(cls, target: Target) -> Self: ...
    def read(
        self, features: Features, len: int
    ) -> list[tuple[NDArray[Any], NDArray[Any] | None]] | None: ...

def make_ndarray(message: Any, *, limits: dict[str, int] | None = None) -> NDArray[Any]: ...
def decode_onnx(message: Any, limits: dict[str, int] | None) -> NDArray[Any]: ...
def encode_tensor(array: Encodable) -> bytes: ...
def encode_onnx(array: Encodable, name: str) -> bytes: ...
def encode_request(
    model: str,
    version: int | str | None,
    signature: str,
    inputs: list[tuple[str, Encodable]],
    outputs: list[str],
) -> bytes: ...
def tf_dtype(name: str) -> tuple[int, str] | None: ...
def verify(target: Target, chosen: _Chosen, finite: bool, progress: _Progress) -> _Fields: ...
def diff(
    targets: tuple[Target, Target],
    chosen: _Chosen,
    tolerance: tuple[float, float],
    graph: bool | None,
    progress: _Progress,
) -> tuple[list[_Fields], _Fields]: ...
def convert(
    target: Target, out: Path, chosen: _Chosen, changes: _Fields, progress: _Progress
) -> _Fields: ...
def save(out: Path, arrays: list[tuple[str, Encodable]], progress: _Progress) -> None: ...
def audit(target: Target, allow: list[str]) -> _Fields: ...
def run_command(arguments: list[str]) -> int: ...
