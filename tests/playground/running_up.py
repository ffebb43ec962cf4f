"""`blackjack up` as a process, and a person at its table."""

import asyncio
import io
import re
import signal
import subprocess
import time
import uuid
from contextlib import closing, suppress
from pathlib import Path
from urllib.parse import urlsplit

import httpx

from blackjack.wallet.seamless import Books
from tests.gateway.playing import Player
from tests.support.tools import BLACKJACK, blackjack, clean_environment

PATIENCE_SECONDS = 180


def processes_with(mark):
    """The command line of each process that has `mark` in its environment, by its id."""
    found = {}
    for process in Path("/proc").glob("[0-9]*"):
        with suppress(OSError):
            if mark.encode() in (process / "environ").read_bytes():
                found[int(process.name)] = (process / "cmdline").read_text().replace("\0", " ")
    return found


async def eventually(look):
    """Return the first true result of `look`, which may be async."""
    async with asyncio.timeout(PATIENCE_SECONDS):
        while not (found := await result if asyncio.iscoroutine(result := look()) else result):
            await asyncio.sleep(0.1)
    return found


class Up:
    def __init__(self, cwd, *flags, launcher=BLACKJACK, **environment):
        self.mark = uuid.uuid4().hex
        self._output, self._errors = cwd / f"{self.mark}.out", cwd / f"{self.mark}.err"
        port = () if "--http-port" in flags else ("--http-port", 0)
        with self._output.open("w") as output, self._errors.open("w") as errors:
            self.process = subprocess.Popen(
                [*launcher, "up", *map(str, (*flags, *port))],
                cwd=cwd,
                env=clean_environment(MARK=self.mark, **environment),
                stdout=output,
                stderr=errors,
            )
        self.http = httpx.AsyncClient(trust_env=False, verify=False, timeout=60)

    @property
    def output(self):
        return self._output.read_text()

    @property
    def errors(self):
        return self._errors.read_text()

    async def ready(self):
        await eventually(lambda: "Ctrl-C" in self.output or self.process.poll() is not None)
        assert self.process.poll() is None, self.errors
        self.table, self.office = re.findall(r"http://\S+", self.output)
        self.port = urlsplit(self.table).port
        self.http.base_url = f"http://127.0.0.1:{self.port}"
        self.guest = self.player_at(self.table)
        return self

    async def close(self):
        self.process.kill()
        self.process.wait()
        await self.http.aclose()

    def player_at(self, url):
        return Player(self.http, url.partition("/play/#token=")[2])

    async def ask_office(self, path):
        return await self.http.get(self.office.removesuffix("/office/") + path)

    async def settle(self, folder):
        """Refuse new bets, and wait until the wallet has closed every debit."""
        token = {"Authorization": f"Bearer {(folder / 'token.txt').read_text().strip()}"}
        paused = await self.http.put("/v1/pause", json={"reason": "an audit"}, headers=token)
        assert paused.status_code == 204
        await eventually(lambda: ",\n" not in books_of(folder))

    def part(self, words):
        """The id of the part whose command line has these words, or None."""
        return next((id_ for id_, line in processes_with(self.mark).items() if words in line), None)

    def listening(self):
        """The hosts that its processes listen on, in the kernel's hex."""
        sockets = set()
        for id_ in processes_with(self.mark):
            for descriptor in Path(f"/proc/{id_}/fd").iterdir():
                with suppress(OSError):
                    sockets.add(str(descriptor.readlink()))
        tables = [each.read_text().splitlines()[1:] for each in Path("/proc/net").glob("tcp*")]
        rows = [line.split() for table in tables for line in table]
        ours = [row for row in rows if row[3] == "0A" and f"socket:[{row[9]}]" in sockets]
        return [row[1].partition(":")[0] for row in ours]

    def ends(self, by=None):
        """Return its exit status, once nothing of it runs."""
        if by:
            self.process.send_signal(by)
        status = self.process.wait(PATIENCE_SECONDS)
        # After SIGKILL the kernel ends the parts, which takes a moment.
        deadline = time.monotonic() + (10 if by == signal.SIGKILL else 0)
        while (left := processes_with(self.mark)) and time.monotonic() < deadline:
            time.sleep(0.05)
        assert left == {}
        return status


def books_of(folder):
    with closing(Books(folder / "wallet.db")) as books, io.StringIO() as csv:
        books.write_csv(csv)
        return csv.getvalue()


def assert_audited(folder, record, scratch):
    """The record agrees with the signed log, and the wallet's books with the record."""
    log = ("--log", folder / "signed-log", "--log-key", folder / "notary.pub")
    (scratch / "books.csv").write_text(books := books_of(folder))
    assert books.count("\n") > 1
    for check in (("verify", record, *log), ("reconcile", scratch / "books.csv", record)):
        done = blackjack("audit", *check)
        assert (done.returncode, b"PASS" in done.stdout) == (0, True), done.stdout + done.stderr
