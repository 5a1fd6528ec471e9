"""An onnxruntime session that reads its weights where they lie in the model's files."""

import contextlib
import functools
import threading
from collections.abc import Iterable, Iterator
from typing import Any

from . import _model, _native
from ._target import Limits, Path

__all__ = ["session"]

_OPTIONS_LOCK = threading.Lock()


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
    `checksums`, `limits` and `allow_folders` are as in `tensorwire.open`, and all else goes to
    `InferenceSession`.
    """
    import onnxruntime  # type: ignore[import-not-found, import-untyped, unused-ignore]

    with _model.open(
        path, mmap=False, checksums=checksums, limits=limits, allow_folders=allow_folders
    ) as model:
        stub, files = model._native.onnx_stub(), model.files
    arguments = sess_options, providers, provider_options
    copied, in_place = stub.sizes()
    # A session keeps its bytes, so it gains nothing from a stub that holds most of the weights.
    gains_nothing = copied > in_place and len(files) == 1
    if gains_nothing or _needs_own_paths(sess_options, stub.entry()[0]):
        return onnxruntime.InferenceSession(files[0], *arguments, **options)
    return _session_class()(stub, *arguments, **options)


def _needs_own_paths(options: Any, key: str) -> bool:
    """Whether the options name another folder, or save a model, which must not point into this one."""
    if options is None:
        return False
    with _OPTIONS_LOCK:
        return bool(options.optimized_model_filepath or _entry(options, key))


def _entry(options: Any, key: str) -> str:
    with contextlib.suppress(RuntimeError):
        return str(options.get_session_config_entry(key))
    return ""


@functools.cache
def _session_class() -> Any:
    import onnxruntime

    class InferenceSession(onnxruntime.InferenceSession):  # type: ignore[misc, unused-ignore]
        def __init__(
            self, stub: _native.Stub, sess_options: Any, *arguments: Any, **options: Any
        ) -> None:
            self._stub, self._given_options = stub, sess_options
            if sess_options is None:
                sess_options = onnxruntime.SessionOptions()
                sess_options.add_session_config_entry(*stub.entry())
            with _loading(stub, self._given_options):
                super().__init__(stub.serialized(), sess_options, *arguments, **options)

        def get_session_options(self) -> Any:
            """They are a copy, and must not lead another model to this one's files."""
            options, (key, _) = super().get_session_options(), self._stub.entry()
            if _entry(options, key):
                options.add_session_config_entry(key, "")
            return options

        def set_providers(self, *arguments: Any, **options: Any) -> None:
            """This loads the model again, so the files must still be the same."""
            with _loading(self._stub, self._given_options):
                super().set_providers(*arguments, **options)

    return InferenceSession


@contextlib.contextmanager
def _loading(stub: _native.Stub, given_options: Any) -> Iterator[None]:
    """Options cannot be copied. If the caller's kept the folder, the next model that is loaded with
    them would take its external data from there."""
    stub.check_files()
    with contextlib.ExitStack() as stack:
        if given_options is not None:
            stack.enter_context(_OPTIONS_LOCK)
            key, folder = stub.entry()
            given_options.add_session_config_entry(key, folder)
            stack.callback(given_options.add_session_config_entry, key, "")
        yield
    stub.check_files()
