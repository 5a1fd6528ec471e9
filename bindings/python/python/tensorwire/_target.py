"""What to open, and how. The native part reads these fields."""

import os
import re
import sys
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any, Protocol, Self, TypeAlias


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

# The storage options that a pickle may hold, besides switches. Any other could be a secret.
_PUBLIC_OPTION = re.compile(
    r"(\w+_)?(endpoint(_url(_s3)?)?|region|account_name)|range_size|concurrency|retries|timeout",
    re.IGNORECASE,
)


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
    has_lost_secrets: bool = False

    def __post_init__(self) -> None:
        if self._public() != (self.source, self.storage_options):
            from multiprocessing.reduction import ForkingPickler

            ForkingPickler.register(Target, _with_secrets)

    def __reduce__(self) -> tuple[Any, ...]:
        """A plain pickle may be saved or logged, so it holds no secret."""
        source, options = self._public()
        if (source, options) == (self.source, self.storage_options):
            return _with_secrets(self)
        public = replace(self, source=source, storage_options=options, has_lost_secrets=True)
        return _with_secrets(public)

    def __deepcopy__(self, memo: object) -> Self:
        return self

    def _public(self) -> tuple[Any, dict[str, str]]:
        """The source and the options without their secrets. A URL with a password never opens."""
        url = isinstance(self.source, str) and re.match(r"(?i)https?://[^?#]*", self.source)
        return url[0] if url else self.source, {
            name: value
            for name, value in self.storage_options.items()
            if value in ("true", "false") or _PUBLIC_OPTION.fullmatch(name)
        }


def _with_secrets(target: Target) -> tuple[Any, ...]:
    """For the picklers of multiprocessing and Ray, which send to the user's own workers."""
    return Target, tuple(vars(target).values())


def trust_ray() -> None:
    """Lets Ray's pickler, if Ray is in use, send secrets."""
    if cloudpickle := sys.modules.get("ray.cloudpickle"):
        cloudpickle.CloudPickler.dispatch[Target] = _with_secrets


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
    if isinstance(given, set | frozenset):
        # Each process would go through it in another order.
        return sorted(given, key=str)
    return [given] if is_one or hasattr(given, "seek") else list(given)
