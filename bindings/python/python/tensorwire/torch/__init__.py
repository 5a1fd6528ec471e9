"""Loads a model's weights into a `torch.nn.Module`, with no second copy of them."""

from collections.abc import Callable, Iterable, Mapping
from typing import Any

from .. import _model
from .._progress import Progress
from .._target import Limits, Path, Source, StorageOptions
from ._report import LoadError, Report

__all__ = ["LoadError", "Report", "load_into"]


def load_into(
    module: Any,
    path: Source,
    strict: bool = True,
    rename: Mapping[str, str | None] | Callable[[str], str | None] | None = None,
    *,
    device: Any = None,
    threads: int | None = None,
    allow_loss: bool = False,
    checksums: bool = True,
    limits: Limits = None,
    storage_options: StorageOptions = None,
    format: str | None = None,
    allow_folders: Path | Iterable[Path] = (),
    progress: Progress = None,
) -> Report:
    """Reads each weight straight into the parameter or buffer of its name, in that one's dtype.

    Names, shapes and the files' sizes are checked before the first write. If a checksum is wrong
    or a value overflows, that shows later, and the module is then partly overwritten.

    Args:
        strict: Raises a `LoadError` if any name is missing or unexpected.
        rename: Gives the module's name for a weight's, or None to skip the weight. A mapping
            leaves the names that it lacks as they are.
        device: Where tensors on the `meta` device are created; by default on the CPU. Other tensors
            stay where they are.
        allow_loss: Lets a cast turn a finite value into infinity.

    The other arguments are those of `tensorwire.load`.
    """
    from ._module import load_module

    with _model.open(
        path,
        weights=True,
        mmap=False,
        format=format,
        checksums=checksums,
        limits=limits,
        storage_options=storage_options,
        allow_folders=allow_folders,
    ) as model:
        how = _model.loading([], threads=threads, allow_loss=allow_loss)
        return load_module(module, model, strict, rename, device, how, progress)
