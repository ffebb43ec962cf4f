"""A real PostgreSQL on a free loopback port. It refuses root, and so then runs as nobody."""

import itertools
import os
import pwd
import shutil
import signal
import subprocess
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path

import psycopg

from blackjack.playground.local_kafka.broker import LOOPBACK, die_with_parent, free_port
from tests.support.tools import program

START_SECONDS_MAX = 90


def _programs():
    """Debian keeps the server's programs off the PATH."""
    debian = sorted(Path("/usr/lib/postgresql").glob("*/bin/initdb"))
    return (debian[-1] if debian else Path(program("initdb")).resolve()).parent


class Postgres:
    def __init__(self):
        self.port, self._programs, self._process = free_port(), _programs(), None
        self._names = (f"test_{number}" for number in itertools.count())

    def __enter__(self):
        self._folder = Path(tempfile.mkdtemp(prefix="postgres-"))  # pytest's are closed to others.
        self._as_user = {"cwd": self._folder}
        if os.geteuid() == 0:
            user = pwd.getpwnam("nobody")
            os.chown(self._folder, user.pw_uid, user.pw_gid)
            self._as_user |= {"user": user.pw_uid, "group": user.pw_gid, "extra_groups": []}
        flags = ["--username=api", "--auth=trust", "--encoding=UTF8", "--no-locale", "--no-sync"]
        initdb = [self._programs / "initdb", *flags, "data"]
        subprocess.run(initdb, check=True, stdout=subprocess.DEVNULL, **self._as_user)
        rules = self._folder / "data" / "pg_hba.conf"  # Only the role "guarded" needs a password.
        rules.write_text(f"host all guarded {LOOPBACK}/32 scram-sha-256\n{rules.read_text()}")
        self.start()
        return self

    def __exit__(self, *_):
        self.crash()
        shutil.rmtree(self._folder)

    def start(self):
        log = self._folder / "log"
        flags = ["-D", "data", "-h", LOOPBACK, "-p", str(self.port), "-k", ""]
        with log.open("ab") as file:
            self._process = subprocess.Popen(
                [self._programs / "postgres", *flags],
                stderr=file,
                preexec_fn=die_with_parent,
                **self._as_user,
            )
        deadline = time.monotonic() + START_SECONDS_MAX
        while True:
            try:
                return self.run("SELECT 1")
            except psycopg.OperationalError:
                assert self._process.poll() is None, log.read_text()
                assert time.monotonic() < deadline, log.read_text()
                time.sleep(0.1)

    def crash(self):
        """With no checkpoint, so that the next start must recover."""
        self._process.send_signal(signal.SIGQUIT)
        self._process.wait()

    @contextmanager
    def frozen(self):
        """Every process of the server is stopped, while the kernel keeps its connections open."""
        pid = self._process.pid
        os.kill(pid, signal.SIGSTOP)
        children = list(map(int, Path(f"/proc/{pid}/task/{pid}/children").read_text().split()))
        try:
            for child in children:
                os.kill(child, signal.SIGSTOP)
            yield
        finally:
            for each in (*children, pid):
                os.kill(each, signal.SIGCONT)

    def url(self, database="postgres"):
        return f"postgresql://api@{LOOPBACK}:{self.port}/{database}"

    def run(self, statement):
        with psycopg.connect(self.url(), autocommit=True) as connection:
            connection.execute(statement)

    def count(self, rows):
        with psycopg.connect(self.url()) as connection:
            return connection.execute(f"SELECT count(*) FROM {rows}").fetchone()[0]

    def new_database(self, options=""):
        self.run(f"CREATE DATABASE {(name := next(self._names))} {options}")
        return self.url(name)
