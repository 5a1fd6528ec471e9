"""Times `tw.load` as users meet it, beside TensorFlow's reader and `dd`. Needs Linux.

    python3 load.py FOLDER [MODEL...]

FOLDER has the models of `package.py`. A first call has a process of its own, and comes after a pause,
in which the host of a virtual machine may take free memory back. Times are after imports.
"""

import ctypes
import os
import statistics
import subprocess
import sys
import time
from collections.abc import Callable, Iterable
from importlib import import_module
from pathlib import Path
from typing import Any

import tensorwire as tw

ROUNDS, PAUSE, PR_SET_THP_DISABLE = 5, 4, 41
SHARD = ".data-00000-of-00001"


def tensorflow(path: str) -> Any:
    reader = sys.modules["tensorflow"].train.load_checkpoint(path)
    return [reader.get_tensor(name) for name in reader.get_variable_to_shape_map()]


def dd(path: str) -> None:
    command = ["dd", f"if={path}{SHARD}", "of=/dev/null", "bs=8M", "iflag=direct", "status=none"]
    subprocess.run(command, check=True)


READERS: dict[str, Callable[[str], Any]] = {
    "tw.load": tw.load,
    "tw.load without huge pages": tw.load,
    "TensorFlow": tensorflow,
    "dd": dd,
}


def timed(reader: str, path: str, is_cold: bool = False) -> float:
    if is_cold:
        with open(path + SHARD, "rb") as file:
            os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)
    start = time.perf_counter()
    _kept = READERS[reader](path)
    return time.perf_counter() - start


def first_call(reader: str, path: str) -> None:
    """Runs in a new process. The imports count toward the pause."""
    end = time.monotonic() + PAUSE
    if reader == "TensorFlow":
        import_module("tensorflow")
    if "without huge" in reader:
        ctypes.CDLL(None).prctl(PR_SET_THP_DISABLE, 1, 0, 0, 0)
    time.sleep(max(0, end - time.monotonic()))
    print(timed(reader, path))


def in_new_process(reader: str, path: str) -> float:
    command = [sys.executable, __file__, "--first", reader, path]
    return float(subprocess.check_output(command, stderr=subprocess.DEVNULL))


def report(
    title: str, readers: Iterable[str], run: Callable[[str], float], rounds: int = ROUNDS
) -> None:
    """The readers take turns."""
    times: dict[str, list[float]] = {reader: [] for reader in readers}
    for _ in range(rounds):
        for reader, found in times.items():
            found.append(1e3 * run(reader))
    for reader, found in times.items():
        each = " ".join(f"{it:.0f}" for it in found)
        print(f"{title}: {reader}: median {statistics.median(found):.0f} ms, of {each}", flush=True)


def race_first_calls(path: str, readers: list[str]) -> None:
    tw.verify(path)  # caches the file
    report(f"first call, {path}", readers, lambda reader: in_new_process(reader, path))


def main() -> None:
    if sys.argv[1] == "--first":
        return first_call(*sys.argv[2:])
    path, names = str(Path(sys.argv[1], "ckpt")), list(READERS)
    for model in sys.argv[2:]:
        race_first_calls(model, names[:2])
    race_first_calls(path, names[:3])
    import_module("tensorflow")
    for reader in "tw.load", "TensorFlow":
        time.sleep(PAUSE)
        report("in a row", [reader], lambda reader: timed(reader, path), 9)
    report("in turn", ["tw.load", "TensorFlow"], lambda reader: timed(reader, path), 15)
    report("cold", ["tw.load", "TensorFlow", "dd"], lambda it: timed(it, path, is_cold=True), 9)


if __name__ == "__main__":
    main()
