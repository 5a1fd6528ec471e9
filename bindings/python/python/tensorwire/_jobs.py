"""The command's `verify`, `diff`, `convert` and `audit`."""

from collections.abc import Iterable, Mapping
from typing import Any, TypedDict, Unpack

from . import _dtypes, _native, _progress
from ._progress import Progress
from ._records import build
from ._results import Audit, Comparison, Conversion, Verification
from ._target import Limits, Path, Source, StorageOptions, listed, target

Patterns = str | Iterable[str]


class Opening(TypedDict, total=False):
    """Arguments of `open`. Here `mmap` is off by default."""

    mmap: bool
    format: str | None
    limits: Limits
    storage_options: StorageOptions
    allow_folders: Path | Iterable[Path]


def verify(
    path: Source,
    *,
    finite: bool = False,
    include: Patterns = (),
    exclude: Patterns = (),
    drop_optimizer: bool = False,
    progress: Progress = None,
    **opening: Unpack[Opening],
) -> Verification:
    """Reads everything, checks every checksum, and names each damaged tensor or record.

    Damage is a result, not an error. With `finite`, NaN and infinity are failures. `include` and
    `exclude` are patterns for whole names, such as "*bias*".
    """
    chosen = listed(include), listed(exclude), drop_optimizer, False
    tell = _progress.callback(progress)
    return build(
        Verification, _native.verify(target(path, checksums=True, **opening), chosen, finite, tell)
    )


def diff(
    a: Source,
    b: Source,
    *,
    weights: bool = False,
    atol: float = 0.0,
    rtol: float = 0.0,
    graph: bool | None = None,
    include: Patterns = (),
    exclude: Patterns = (),
    drop_optimizer: bool = False,
    progress: Progress = None,
    **opening: Unpack[Opening],
) -> Comparison:
    """Compares two models, in any formats. Tensors pair by name, and then by content.

    Values agree if |a - b| <= atol + rtol * |b|. Two whole models of one format must have the same
    graph too. With `graph=False`, `weights` or a filter, only the tensors count; with
    `graph=True`, the graphs always do.
    """
    targets = target(a, checksums=True, **opening), target(b, checksums=True, **opening)
    chosen = listed(include), listed(exclude), drop_optimizer, weights
    tell = _progress.callback(progress)
    tensors, report = _native.diff(targets, chosen, (atol, rtol), graph, tell)
    lost_names = (it["error"] for it in report["missing"] if it["kind"] == "lost_names")
    graphs = {"graph": report["graph"]["status"], "graph_detail": report["graph"].get("reason")}
    return build(
        Comparison, report | graphs | {"tensors": tensors, "error": next(lost_names, None)}
    )


def convert(
    path: Source,
    out: Path,
    *,
    weights: bool = False,
    dtype: Any = None,
    human_names: bool = False,
    keep_dtypes: bool = False,
    rename: Mapping[str, str] | None = None,
    max_shard_size: int | None = None,
    allow_loss: bool = False,
    include: Patterns = (),
    exclude: Patterns = (),
    drop_optimizer: bool = False,
    progress: Progress = None,
    **opening: Unpack[Opening],
) -> Conversion:
    """Streams the tensors into `out`: a `.safetensors`, an `.npz`, or a checkpoint's `.index`.

    It writes all or nothing. `rename` maps patterns to new names, as in {"*": "bert.*"}. It
    refuses to drop a variable or to turn a finite value into infinity, unless `allow_loss` is set.
    The other arguments are the command's flags.
    """
    changes = {
        "dtype": None if dtype is None else _dtypes.name_of(dtype),
        "human_names": human_names,
        "keep_dtypes": keep_dtypes,
        "rename": [f"{old}={new}" for old, new in (rename or {}).items()],
        "max_shard_size": max_shard_size,
        "allow_loss": allow_loss,
    }
    chosen = listed(include), listed(exclude), drop_optimizer, weights
    tell = _progress.callback(progress)
    return build(
        Conversion,
        _native.convert(target(path, checksums=True, **opening), out, chosen, changes, tell),
    )


def audit(path: Source, *, allow: str | Iterable[str] = (), **opening: Unpack[Opening]) -> Audit:
    """Tells what a model could do and what it hides, and runs nothing from it.

    `allow` names kinds of finding to accept: code, file_read, file_write, network, unknown_op,
    unused_bytes and unaudited.
    """
    return build(Audit, _native.audit(target(path, checksums=True, **opening), listed(allow)))
