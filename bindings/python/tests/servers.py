"""A real S3 server on loopback, and a proxy in front of it that counts and delays."""

import contextlib
import os
import socket
import socketserver
import subprocess
import tempfile
import threading
import time
from collections import Counter
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import quote

KEY, SECRET = "dummykey", "dummysecret"


@dataclass
class Bucket:
    """The bucket `models`."""

    port: int
    # The folder of `remote/tests/certificates.sh`, if the server speaks TLS.
    certificates: Path | None = None

    @property
    def endpoint(self):
        return f"{'https' if self.certificates else 'http'}://127.0.0.1:{self.port}"

    @property
    def options(self):
        return {"endpoint": self.endpoint, "access_key_id": KEY, "secret_access_key": SECRET}

    def curl(self, *arguments):
        sign = ["--aws-sigv4", "aws:amz:us-east-1:s3", "--user", f"{KEY}:{SECRET}"]
        flags = ["-fsSg", "--noproxy", "*", "-H", "x-amz-content-sha256:UNSIGNED-PAYLOAD"]
        flags += ["--cacert", self.certificates / "authority.crt"] if self.certificates else []
        subprocess.run(["curl", *flags, *sign, *arguments], check=True)

    def upload(self, folder, prefix):
        files = [path for path in Path(folder).rglob("*") if path.is_file()]
        keys = (quote(f"{prefix}/{path.relative_to(folder)}") for path in files)
        pairs = zip(files, keys, strict=True)
        self.curl(
            *(it for path, key in pairs for it in ("-T", path, f"{self.endpoint}/models/{key}"))
        )


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as free:
        return free.getsockname()[1]


@contextlib.contextmanager
def running(command, port, **settings):
    """A server that has a home of its own, and that listens by the time that this yields."""
    with tempfile.TemporaryDirectory() as home:
        Path(home, "data/models").mkdir(parents=True)
        env = {"PATH": os.environ["PATH"], "HOME": home} | settings
        command = list(map(str, command))
        with subprocess.Popen(command, env=env, cwd=home, stdout=subprocess.DEVNULL) as server:
            try:
                while server.poll() is None:
                    with socket.socket() as probe:
                        if probe.connect_ex(("127.0.0.1", port)) == 0:
                            break
                    time.sleep(0.1)
                assert server.poll() is None, f"{command[0]} has ended"
                yield
            finally:
                server.kill()


@contextlib.contextmanager
def minio(certificates=None):
    """Needs `minio` on the path: conda-forge's minio-server."""
    bucket = Bucket(free_port(), certificates)
    command = ["minio", "server", "--quiet", "--address", f"127.0.0.1:{bucket.port}", "data"]
    command += ["--certs-dir", certificates] if certificates else []
    settings = {"ROOT_USER": KEY, "ROOT_PASSWORD": SECRET, "UPDATE": "off", "BROWSER": "off"}
    with running(command, bucket.port, **{f"MINIO_{key}": it for key, it in settings.items()}):
        wait = ["--retry", "60", "--retry-delay", "1", "--retry-all-errors", "--no-show-error"]
        bucket.curl(*wait, "-o", os.devnull, f"{bucket.endpoint}/minio/health/cluster")
        yield bucket


class Proxy(socketserver.ThreadingTCPServer):
    """Holds each request for `delay` seconds, and each connection to `rate` bytes a second."""

    daemon_threads = True
    request_queue_size = 128

    def __init__(self, bucket, delay=0.0, rate=float("inf"), identify=lambda port: None):
        super().__init__(("127.0.0.1", 0), Relay)
        self.upstream, self.delay, self.rate, self.identify = bucket.port, delay, rate, identify
        self.bucket = Bucket(self.server_address[1])
        self.lock, self.requests = threading.Lock(), []
        # By what `identify` makes of the client's port.
        self.sent = Counter()
        threading.Thread(target=self.serve_forever, args=[0.01], daemon=True).start()

    def take(self):
        """The requests and the bytes since the last call."""
        with self.lock:
            taken, self.requests, self.sent = (self.requests, self.sent), [], Counter()
        return taken

    def __exit__(self, *exception):
        self.shutdown()
        super().__exit__(*exception)


class Relay(socketserver.BaseRequestHandler):
    def handle(self):
        proxy, client = self.server, self.server.identify(self.client_address[1])
        self.request.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        with socket.create_connection(("127.0.0.1", proxy.upstream)) as upstream:
            threading.Thread(target=self.ask, args=[upstream], daemon=True).start()
            buffer = memoryview(bytearray(1 << 20))
            with contextlib.suppress(OSError):
                while size := upstream.recv_into(buffer):
                    with proxy.lock:
                        proxy.sent[client] += size
                    self.due += size / proxy.rate
                    time.sleep(max(0, self.due - time.monotonic()))
                    self.request.sendall(buffer[:size])

    def ask(self, upstream):
        with contextlib.suppress(OSError):
            while request := self.request.recv(1 << 16):
                self.server.requests.append(request.decode())
                time.sleep(self.server.delay)
                self.due = time.monotonic()
                upstream.sendall(request)
            upstream.shutdown(socket.SHUT_RDWR)
