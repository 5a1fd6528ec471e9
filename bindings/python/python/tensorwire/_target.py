"""What to open, and how. The native part reads these fields."""

import os
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any, Protocol, TypeAlias


class Buffer(Protocol):
    def __buffer__(self, flags: int, /) -> memoryview: ...


class File(Protocol):
    def read(self, size: int, /) -> bytes: ...
    def seek(self, offset: int, whence: int = ..., /) -> object: ...
    def tell(self) -> int: ...


Path: TypeAlias = str | os.PathLike[str]
Source: TypeAlias = Path | Buffer | File
Limits: TypeAlias = Mapping[str, int] | None
StorageOptions: TypeAlias = Mapping[str, str | float | bool | None] | None


# It has no repr of its own, which would show secrets.
@dataclass(frozen=True, repr=False)
class Target:
    source: Any
    mmap: bool
    format: str | None
    checksums: bool
    limits: dict[str, int] | None
    storage_options: dict[str, str]
    allow_folders: list[str]
    # The name, size and tag that each object of a store must have.
    versions: list[tuple[str, int, str]] = field(default_factory=list)


def target(
    source: Source,
    *,
    mmap: bool = False,
    format: str | None = None,
    checksums: bool = True,
    limits: Limits = None,
    storage_options: StorageOptions = None,
    allow_folders: Path | Iterable[Path] = (),
) -> Target:
    return Target(
        os.fsdecode(source) if isinstance(source, os.PathLike) else source,
        bool(mmap),
        format,
        bool(checksums),
        None if limits is None else dict(limits),
        {
            key: str(value).lower() if isinstance(value, bool) else str(value)
            for key, value in (storage_options or {}).items()
            if value is not None
        },
        [os.path.join(os.getcwd(), folder) for folder in listed(allow_folders)],
    )


def listed(given: Any) -> list[Any]:
    """One name, path or file stands for a list of it."""
    is_one = isinstance(given, str | os.PathLike | bytes | bytearray | memoryview)
    return [given] if is_one or hasattr(given, "seek") else list(given)
