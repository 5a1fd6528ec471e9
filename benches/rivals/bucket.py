"""Reads 1 GiB models from MinIO through a proxy with 30 ms a request and 90 MB/s a connection.

    python3 bucket.py FOLDER path/to/tensorwire

FOLDER has the models of `package.py`. Needs the Python package, GNU time, curl and `minio`.
"""

import os
import subprocess
import sys
import time
from importlib import import_module
from pathlib import Path
from typing import Any

ROUNDS = 3
LOAD = "import sys, time, tensorwire as tw; t = time.time(); a = tw.load(sys.argv[1]); "
LOAD += "print(time.time() - t, file=sys.stderr)"


def measure(proxy: Any, command: list[str]) -> tuple[float, str]:
    """The best time, which a Python command takes itself, and what that round cost."""
    env = os.environ | {f"AWS_{key.upper()}": it for key, it in proxy.bucket.options.items()}
    rounds = []
    for _ in range(ROUNDS):
        start = time.perf_counter()
        done = subprocess.run(
            ["time", "--format=%M", *command], env=env, capture_output=True, text=True, check=True
        )
        seconds, lines = time.perf_counter() - start, done.stderr.splitlines()
        requests, sent = proxy.take()
        cost = f"{len(requests)} requests, {sent.total() / 1e6:,.2f} MB, {int(lines[-1]) >> 10} MiB"
        rounds.append((float(lines[-2]) if LOAD in command else seconds, cost))
    return min(rounds)


def main() -> None:
    sys.path.append(str(Path(__file__).resolve().parents[2] / "bindings/python/tests"))
    servers, (folder, tensorwire) = import_module("servers"), sys.argv[1:]
    with servers.minio() as bucket, servers.Proxy(bucket, delay=0.03, rate=90e6) as proxy:
        bucket.upload(folder, "m")
        os.sync()
        start = time.perf_counter()
        shard = f"{proxy.bucket.endpoint}/models/m/ckpt.data-00000-of-00001"
        proxy.bucket.curl("-o", os.devnull, shard)
        one_get = time.perf_counter() - start
        print(f"one GET: {one_get:.2f} s, {proxy.take()[1].total() / 1e6:,.2f} MB")
        for name in "ckpt", "model.onnx", "external.onnx", "model.safetensors":
            for job, command in [
                ("ls", [tensorwire, "ls"]),
                ("verify", [tensorwire, "verify"]),
                ("tw.load", [sys.executable, "-c", LOAD]),
            ]:
                seconds, cost = measure(proxy, [*command, f"s3://models/m/{name}"])
                print(
                    f"{job} {name}: {seconds:.2f} s, {one_get / seconds:.1f}x, {cost}", flush=True
                )


if __name__ == "__main__":
    main()
