"""The real litewitness, and a stand-in that gives the answers which no honest witness does."""

import fcntl
import os
import re
import shutil
import socket
import subprocess
import threading
import time
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from functools import cache
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from tempfile import TemporaryDirectory

from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey

from blackjack.notary.witnesses.options import WitnessAddress
from blackjack_contracts.receipts.cosignatures import WitnessKey
from blackjack_contracts.receipts.notes import Note
from blackjack_contracts.receipts.text import to_base64
from tests.support.tools import program

TORCHWOOD = "v0.6.1"
PROGRAMS = ("litewitness", "witnessctl")


@cache
def witness_programs():
    """From the PATH, or else built once into the cache."""
    if all(found := [shutil.which(name) for name in PROGRAMS]):
        return found
    caches = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
    (folder := caches / "blackjack" / f"torchwood-{TORCHWOOD}").mkdir(parents=True, exist_ok=True)
    with (folder / "lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not all((folder / name).exists() for name in PROGRAMS):
            packages = [f"filippo.io/torchwood/cmd/{name}@{TORCHWOOD}" for name in PROGRAMS]
            environment = os.environ | {"GOBIN": str(folder)}
            install = [program("go"), "install", *packages]
            subprocess.run(install, cwd=folder, env=environment, check=True, timeout=500)
    return [str(folder / name) for name in PROGRAMS]


def until(condition, seconds=30):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "it did not happen in time"
        time.sleep(0.02)
    return result


def _run(*command, **more):
    return subprocess.run(command, check=True, capture_output=True, text=True, timeout=60, **more)


class _Addressed:
    @property
    def address(self):
        return WitnessAddress(self.url, WitnessKey.parse(self.key))

    @property
    def flags(self):
        return ["--witness", self.url, "--witness-key", self.key]


class LiteWitness(_Addressed):
    def __init__(self, name, folder):
        self.name, self._folder, self.process = name, folder, None
        with socket.create_server(("127.0.0.1", 0)) as free:
            self._listen = f"127.0.0.1:{free.getsockname()[1]}"
        self.url = f"http://{self._listen}"

    def trust(self, log_key):
        control, log = witness_programs()[1], ("-db", "w.db", "-origin", log_key.partition("+")[0])
        _run(control, "add-log", *log, cwd=self._folder)
        _run(control, "add-key", *log, "-key", log_key, cwd=self._folder)

    def start(self):
        fingerprint = _run("ssh-keygen", "-lf", self._folder / "w.key").stdout.split()[1]
        command = [witness_programs()[0], "-name", self.name, "-db", "w.db", "-key", fingerprint]
        command += ["-ssh-agent", "agent.sock", "-listen", self._listen]
        with (said := self._folder / "said").open("w") as output:
            self.process = subprocess.Popen(command, cwd=self._folder, stderr=output)
        until(lambda: "listening" in said.read_text())
        self.key = re.search(rf"{re.escape(self.name)}\+[\w+/]+", said.read_text())[0]
        until(self._is_listening)

    def _is_listening(self):
        host, port = self._listen.split(":")
        with socket.socket() as client:
            return client.connect_ex((host, int(port))) == 0

    def stop(self):
        _kill(self.process)


def _kill(process):
    if process:
        process.kill()
        process.wait()


@contextmanager
def litewitness(log_key=None, name="witness.example/one"):
    """A running witness, which trusts `log_key`."""
    with ExitStack() as stack:
        folder = Path(stack.enter_context(TemporaryDirectory()))  # A socket's path must be short.
        _run(program("ssh-keygen"), "-t", "ed25519", "-N", "", "-f", folder / "w.key")
        agent = [program("ssh-agent"), "-D", "-a", folder / "agent.sock"]
        stack.callback(_kill, subprocess.Popen(agent, stdout=subprocess.DEVNULL))
        add = [program("ssh-add"), "-q", folder / "w.key"]
        environment = os.environ | {"SSH_AUTH_SOCK": str(folder / "agent.sock")}
        until(lambda: subprocess.run(add, env=environment, capture_output=True).returncode == 0)
        witness = LiteWitness(name, folder)
        stack.callback(witness.stop)
        if log_key:
            witness.trust(log_key)
        witness.start()
        yield witness


class Cosigner:
    """A witness's private key, which cosigns whatever it is given."""

    def __init__(self, name="witness.example/one", seed=1):
        self.name, self._private = name, Ed25519PrivateKey.from_private_bytes(bytes([seed]) * 32)
        self.verifier = WitnessKey(name, self._private.public_key().public_bytes_raw())
        self.key = str(self.verifier)

    def line(self, checkpoint, seconds=1_800_000_000, *, claims=None):
        """With `claims` the line states another time than was signed, and so is false."""
        signed = self._private.sign(b"cosignature/v1\ntime %d\n" % seconds + checkpoint.text)
        return self.name, to_base64(self.verifier.id + (claims or seconds).to_bytes(8) + signed)

    def cosign(self, path, *arguments, **more):
        """Add a cosignature to the checkpoint in this file."""
        note = Note.parse(path.read_bytes())
        line = self.line(note.checkpoint, *arguments, **more)
        path.write_bytes(bytes(replace(note, signatures=(*note.signatures, line))))


class StandIn(Cosigner, _Addressed):
    """Set `answer` to a function from the checkpoint to a status and a body."""

    def reply(self, request):
        return self.answer(Note.parse(request.partition(b"\n\n")[2]).checkpoint)

    def answer(self, checkpoint):
        return 200, "— {} {}\n".format(*self.line(checkpoint)).encode()


@contextmanager
def stand_in(*arguments):
    witness = StandIn(*arguments)

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            status, body = witness.reply(self.rfile.read(int(self.headers["Content-Length"])))
            self.send_response(status)
            self.send_header("Location", self.path)
            self.end_headers()
            self.wfile.write(body)

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.handle_error = lambda *_: None  # The notary hangs up on a slow or endless answer.
        witness.url = f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=[0.02], daemon=True).start()
        try:
            yield witness
        finally:
            server.shutdown()
