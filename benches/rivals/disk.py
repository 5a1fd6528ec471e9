"""Races `convert` beside a copy with `dd`, on a cached 1 GiB checkpoint. Both sync their output.

    python3 disk.py FOLDER path/to/tensorwire

FOLDER has the models of `package.py`. The jobs take turns. Needs Linux.
"""

import os
import statistics
import subprocess
import sys
import time

ROUNDS, OUT = 9, "out.safetensors"


def timed(command: list[str]) -> float:
    os.sync()
    start = time.perf_counter()
    subprocess.run(command, capture_output=True, check=True)
    seconds = time.perf_counter() - start
    os.remove(OUT)
    return seconds


def main() -> None:
    convert = [os.path.abspath(sys.argv[2]), "convert", "ckpt", OUT]
    os.chdir(sys.argv[1])
    jobs = {
        "dd": ["dd", "if=ckpt.data-00000-of-00001", "bs=8M", f"of={OUT}", "conv=fsync"],
        "convert": convert,
        "convert to bfloat16": [*convert, "--dtype", "bfloat16"],
    }
    rounds = [list(map(timed, jobs.values())) for _ in range(ROUNDS)]
    for name, times in zip(jobs, zip(*rounds, strict=True), strict=True):
        print(f"{name}: best {min(times):.2f} s, median {statistics.median(times):.2f} s")


if __name__ == "__main__":
    main()
