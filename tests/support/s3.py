"""A real S3 server: SeaweedFS, on loopback. And a proxy that gives it other stores' faults."""

import json
import subprocess
import threading
import time
from contextlib import closing, contextmanager
from dataclasses import dataclass
from http.client import HTTPConnection
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import fsspec
from botocore.auth import S3SigV4Auth
from botocore.awsrequest import AWSRequest
from botocore.credentials import Credentials

from blackjack.playground.local_kafka.broker import LOOPBACK, die_with_parent, free_port
from tests.support.tools import program

START_SECONDS_MAX = 120
BUCKET = "casino"
_KEY, _SECRET = "archivist", "only-for-tests"


@contextmanager
def s3_server(folder):
    """Gives the variables that lead to it. It has one bucket."""
    keys = {"name": _KEY, "credentials": [{"accessKey": _KEY, "secretKey": _SECRET}]}
    (folder / "s3.json").write_text(json.dumps({"identities": [keys | {"actions": ["Admin"]}]}))
    ports = {
        f"{part}.port{grpc}": free_port()
        for part in ("master", "volume", "filer", "s3")
        for grpc in ("", ".grpc")
    }
    settings = ports | {
        "dir": folder,
        "ip": LOOPBACK,
        "ip.bind": LOOPBACK,
        "s3": "true",
        "s3.config": folder / "s3.json",
        "s3.port.iceberg": 0,
        "master.telemetry": "false",
        "master.volumeSizeLimitMB": 64,
    }
    endpoint = f"http://{LOOPBACK}:{ports['s3.port']}"
    command = [program("weed"), "server", *(f"-{name}={value}" for name, value in settings.items())]
    with (folder / "log").open("wb") as log:
        server = subprocess.Popen(
            command, cwd=folder, stdout=log, stderr=log, preexec_fn=die_with_parent
        )
    try:
        store = fsspec.filesystem("s3", key=_KEY, secret=_SECRET, endpoint_url=endpoint)
        _make_bucket(store, server, folder / "log")
        yield {
            "AWS_ENDPOINT_URL": endpoint,
            "AWS_ACCESS_KEY_ID": _KEY,
            "AWS_SECRET_ACCESS_KEY": _SECRET,
            "AWS_EC2_METADATA_DISABLED": "true",
        }
    finally:
        server.kill()
        server.wait()


@dataclass
class Request:
    method: str
    path: str
    headers: dict  # With names in lower case. A fault may change them.

    @property
    def puts_the_manifest(self):
        return self.method == "PUT" and self.path.endswith("/manifest.json")


HANG, LOSE_THE_ANSWER = "hang", "lose the answer"
_CODES = {403: "AccessDenied", 409: "ConditionalRequestConflict", 412: "PreconditionFailed"}
_CODES |= {501: "NotImplemented", 503: "ServiceUnavailable"}


class FaultyProxy(ThreadingHTTPServer):
    """`fault` sees each Request. It returns None to pass it on, or a status to answer it with,
    or HANG, or LOSE_THE_ANSWER.
    """

    def __init__(self, variables):
        super().__init__((LOOPBACK, 0), _Relay)
        self.store = variables["AWS_ENDPOINT_URL"]
        self.variables = variables | {"AWS_ENDPOINT_URL": f"http://{LOOPBACK}:{self.server_port}"}
        self.fault, self.faults = lambda request: None, 0
        self.closing = threading.Event()

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=[0.02], daemon=True).start()
        return self

    def __exit__(self, *_):
        self.closing.set()
        self.shutdown()
        self.server_close()

    def fail(self, fault, times=float("inf"), when=lambda request: True):
        self.faults = 0
        self.fault = lambda request: fault if self.faults < times and when(request) else None

    def heal(self):
        self.fault = lambda request: None


class _Relay(BaseHTTPRequestHandler):
    protocol_version, disable_nagle_algorithm = "HTTP/1.1", True

    def relay(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        request = Request(self.command, self.path, {n.lower(): v for n, v in self.headers.items()})
        if fault := self.server.fault(request):
            self.server.faults += 1
        self.close_connection = fault in (HANG, LOSE_THE_ANSWER)
        if fault == HANG:
            self.server.closing.wait()
        elif fault == LOSE_THE_ANSWER:
            self.pass_on(request, body)
        elif fault:
            error = f"<Error><Code>{_CODES[fault]}</Code><Message>{_CODES[fault]}</Message></Error>"
            self.answer(fault, {"Content-Length": len(error)}, error.encode())
        else:
            self.answer(*self.pass_on(request, body))

    do_GET = do_HEAD = do_PUT = relay

    def pass_on(self, request, body):
        """It is signed again, since a fault may have changed a signed header."""
        kept = ("if-match", "if-none-match", "range")
        headers = {name: value for name, value in request.headers.items() if name in kept}
        signed = AWSRequest(request.method, self.server.store + request.path, headers, body)
        S3SigV4Auth(Credentials(_KEY, _SECRET), "s3", "us-east-1").add_auth(signed)
        with closing(
            HTTPConnection(self.server.store.removeprefix("http://"), timeout=60)
        ) as store:
            store.request(request.method, request.path, body, dict(signed.headers))
            response = store.getresponse()
            headers, data = dict(response.headers), response.read()
        if headers.pop("Transfer-Encoding", None):
            headers["Content-Length"] = len(data)
        return response.status, headers, data

    def answer(self, status, headers, body):
        self.send_response_only(status)
        for name, value in headers.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(b"" if self.command == "HEAD" else body)

    def log_message(self, *_):
        pass


def _make_bucket(store, server, log):
    deadline = time.monotonic() + START_SECONDS_MAX
    while True:
        try:
            store.makedirs(BUCKET, exist_ok=True)
            return store.pipe_file(f"{BUCKET}/ready", b"yes")
        except Exception:
            assert server.poll() is None, log.read_text()
            if time.monotonic() > deadline:
                raise
            time.sleep(0.5)
