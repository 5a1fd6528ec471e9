"""The argument `progress`."""

import sys
from collections.abc import Callable
from typing import TypeAlias

Callback: TypeAlias = Callable[[int, int], object]
Progress: TypeAlias = Callback | bool | None


def callback(progress: Progress) -> Callback | None:
    return _print if progress is True else None if progress is False else progress


def _print(done: int, total: int) -> None:
    if total:
        end = "\n" if done == total else ""
        print(
            f"\r{done / total:4.0%} of {total / 1e6:,.1f} MB", end=end, file=sys.stderr, flush=True
        )
