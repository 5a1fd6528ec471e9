"""An onnxruntime session that reads its weights where they lie in the model's files."""

import contextlib
import functools
from collections.abc import Iterable
from typing import Any

from . import _model, _native
from ._target import Limits, Path

__all__ = ["session"]


def session(
    path: Path,
    sess_options: Any = None,
    providers: Any = None,
    provider_options: Any = None,
    *,
    checksums: bool = True,
    limits: Limits = None,
    allow_folders: Path | Iterable[Path] = (),
    **options: Any,
) -> Any:
    """Returns an `onnxruntime.InferenceSession`, sooner and with less memory than its own loader.

    onnxruntime maps the files, so they must not be overwritten in place while the session lives.
    `sess_options` gets an entry that names the model's folder. `checksums`, `limits` and
    `allow_folders` are as in `tensorwire.open`, and all else goes to `InferenceSession`.
    """
    import onnxruntime

    with _model.open(
        path, mmap=False, checksums=checksums, limits=limits, allow_folders=allow_folders
    ) as model:
        stub, files = model._native.onnx_stub(), model.files
    sess_options = onnxruntime.SessionOptions() if sess_options is None else sess_options
    arguments = sess_options, providers, provider_options
    copied, in_place = stub.sizes()
    # A session keeps its bytes, so it gains nothing from a stub that holds most of the weights.
    # And an optimized model that is saved must not point into the files of this one.
    if (copied > in_place and len(files) == 1) or sess_options.optimized_model_filepath:
        return onnxruntime.InferenceSession(files[0], *arguments, **options)
    return _session_class()(stub, *arguments, **options)


@functools.cache
def _session_class() -> Any:
    import onnxruntime

    class InferenceSession(onnxruntime.InferenceSession):  # type: ignore[misc, unused-ignore]
        def __init__(self, stub: _native.Stub, *arguments: Any, **options: Any) -> None:
            self._stub, self._stub_options = stub, arguments[0]
            self._name_folder()
            super().__init__(stub.serialized(), *arguments, **options)
            stub.check_files()

        def set_providers(self, *arguments: Any, **options: Any) -> None:
            """This loads the model again, so the files must still be the same."""
            self._stub.check_files()
            self._name_folder()
            super().set_providers(*arguments, **options)
            self._stub.check_files()

        def _name_folder(self) -> None:
            key, folder = self._stub.entry()
            # onnxruntime logs a warning if an entry is set twice.
            with contextlib.suppress(RuntimeError):
                if self._stub_options.get_session_config_entry(key) == folder:
                    return
            self._stub_options.add_session_config_entry(key, folder)

    return InferenceSession
