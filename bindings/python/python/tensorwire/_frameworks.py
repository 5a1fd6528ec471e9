"""Hands a new array to another framework, with no further copy."""

from collections.abc import Callable
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Adopt: TypeAlias = Callable[[NDArray[Any]], Any]


def adopter(framework: str) -> Adopt:
    """Imports the framework, so that its absence is told before anything is read."""
    makers: dict[str, Callable[[], Adopt]] = {
        "numpy": lambda: np.asarray,
        "torch": _torch,
        "jax": _jax,
    }
    if framework not in makers:
        raise ValueError(f"framework is one of {', '.join(makers)}, not {framework!r}")
    return makers[framework]()


def _torch() -> Adopt:
    import torch  # type: ignore[import-not-found, unused-ignore]

    def adopt(array: NDArray[Any]) -> Any:
        name = array.dtype.name
        if name.startswith(("bfloat16", "float8")) and hasattr(torch, name):
            return torch.from_numpy(array.view(f"i{array.itemsize}")).view(getattr(torch, name))
        is_numpys = array.dtype.type.__module__ == "numpy" and name != "object"
        return torch.from_numpy(array) if is_numpys else array

    return adopt


def _jax() -> Adopt:
    import jax  # type: ignore[import-not-found, unused-ignore]

    def adopt(array: NDArray[Any]) -> Any:
        if array.dtype.name.startswith(("object", "float6")):
            return array
        # By default JAX would cut 64-bit values to 32 bits, in silence.
        with jax.enable_x64(True):
            return jax.device_put(array)

    return adopt
