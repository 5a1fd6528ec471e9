"""Races the jobs that wait for the disk beside `dd` and plain reads, on a 1 GiB checkpoint.

    cargo build --release --bin load && python3 disk.py FOLDER path/to/tensorwire path/to/load

FOLDER has the models of `package.py`. Needs Linux.
"""

import os
import subprocess
import sys
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

ROUNDS = 5
SHARD = "ckpt.data-00000-of-00001"
PIECE = 8 << 20


def command(*arguments: str) -> Callable[[], object]:
    return lambda: subprocess.run(arguments, capture_output=True, check=True)


def pread() -> None:
    """Two threads read the shard, and keep none of it."""
    with open(SHARD, "rb") as file, ThreadPoolExecutor(2) as pool:

        def read(first: int) -> None:
            buffer = bytearray(PIECE)
            for offset in range(first, os.path.getsize(SHARD), 2 * PIECE):
                os.preadv(file.fileno(), [buffer], offset)

        list(pool.map(read, [0, PIECE]))


def best(job: Callable[[], object], is_cold: bool) -> float:
    times = []
    for _ in range(ROUNDS):
        os.sync()
        if is_cold:
            with open(SHARD, "rb") as file:
                os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)
        start = time.perf_counter()
        job()
        times.append(time.perf_counter() - start)
        Path("out.safetensors").unlink(missing_ok=True)
    return min(times)


def main() -> None:
    tensorwire, load = map(os.path.abspath, sys.argv[2:])
    os.chdir(sys.argv[1])
    dd, convert = ["dd", f"if={SHARD}", "bs=8M"], [tensorwire, "convert", "ckpt", "out.safetensors"]
    cold = {
        "dd iflag=direct": command(*dd, "of=/dev/null", "iflag=direct"),
        "pread": pread,
        "load": command(load, "ckpt"),
        "verify": command(tensorwire, "verify", "ckpt"),
    }
    cached = {
        "dd conv=fsync": command(*dd, "of=out.safetensors", "conv=fsync"),
        "convert": command(*convert),
        "convert to bfloat16": command(*convert, "--dtype", "bfloat16"),
    }
    for jobs in cold, cached:
        for name, job in jobs.items():
            print(f"{name}: {best(job, jobs is cold):.2f} s", flush=True)


if __name__ == "__main__":
    main()
