"""A real S3 server: SeaweedFS, on loopback."""

import json
import subprocess
import time
from contextlib import contextmanager

import fsspec

from blackjack.dev.broker import LOOPBACK, die_with_parent, free_port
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
