"""The committer's side of `--jobs`: it starts the worker processes, and answers their calls.

Whatever concerns the whole record stays here: the search for lost events, the choice of starting
offsets, and the wait for Kafka. Each reading of the record then gets new workers, and they all stop
if one does. So no worker reads before that search has passed, and none outlives its share.
"""

import asyncio
import gc
import math
import multiprocessing
import time
from collections.abc import Awaitable, Callable, Coroutine
from concurrent.futures import ThreadPoolExecutor
from contextlib import aclosing, suppress
from functools import partial
from typing import TYPE_CHECKING, Any, cast
from zlib import crc32

import orjson
from aiokafka.errors import KafkaError

from blackjack.common import logs
from blackjack.common.errors import CannotRun
from blackjack.common.processes import stop_signals_blocked
from blackjack.record.follower.committer import Committer
from blackjack.record.follower.feeder import LAG_SECONDS_MAX, STUCK_SECONDS, Feeder, read_ahead
from blackjack.record.follower.intake import event_at
from blackjack.record.follower.worker_process import Call, Ended, Order, Report, TopicJob, work
from blackjack.record.lines import Batches, NumberedLine
from blackjack.record.progress import IDLE_SECONDS

if TYPE_CHECKING:
    from blackjack.record.follower.topic import Start
    from blackjack_contracts.connection import Connection

SILENT_SECONDS_MAX = 30  # A worker reports each second, so one this silent seems to be hung.
STOP_SECONDS_MAX = 9  # For a silent worker to stop. The committer needs the rest of its 12 seconds.
ORDERS_MAX = 2  # Batches of a file's lines that wait for one worker, at up to 2 MB each.
EXIT_SECONDS_MAX = 3  # For a worker to write its last log lines.


class _Process:
    """One worker's process, as the committer sees it."""

    def __init__(self, number: int, committer: Committer, job: TopicJob | None) -> None:
        context = multiprocessing.get_context("spawn")  # A fork would copy the signing key.
        self._pipe, theirs = context.Pipe()
        arguments = theirs, committer.new_worker, job, logs.settings(), gc.get_threshold()
        self._process = context.Process(target=work, args=arguments, daemon=True)
        with theirs, stop_signals_blocked():
            self._process.start()
        self.name = f"{number} (process {self._process.pid})"
        self.orders: asyncio.Queue[Order] = asyncio.Queue(ORDERS_MAX)
        self.report, self.is_stopping = Report(), False
        self._killed_after: float | None = None
        self._thread = ThreadPoolExecutor(1)
        self._awaited_since: float | None = None

    @property
    def silent_seconds(self) -> float:
        """How long it has been the worker's turn to speak."""
        return 0 if self._awaited_since is None else time.monotonic() - self._awaited_since

    async def receive(self, *answer: object) -> Call | Report | Ended:
        """Send the answer to its last message, if there is one, and wait for its next."""

        def exchange() -> Call | Report | Ended:
            for each in answer:
                self._pipe.send(each)
            return cast("Call | Report | Ended", self._pipe.recv())

        self._awaited_since = time.monotonic()
        try:
            return await asyncio.wrap_future(self._thread.submit(exchange))
        except (EOFError, OSError):
            await asyncio.to_thread(self._process.join, EXIT_SECONDS_MAX)
            raise CannotRun(
                f"Worker {self.name} {self._fate()}. Nothing that was stored is lost. Start this "
                "command again, and it will go on from there."
            ) from None
        finally:
            self._awaited_since = None

    def _fate(self) -> str:
        if self._killed_after:
            return f"did not answer for {self._killed_after} seconds, and was killed"
        if (status := self._process.exitcode or 0) < 0:
            return f"was killed by signal {-status}, perhaps for lack of memory"
        return f"ended with status {status}"

    async def dismiss(self) -> None:
        with suppress(OSError):
            self._pipe.send(None)
        await asyncio.to_thread(self._process.join, EXIT_SECONDS_MAX)

    def kill_if_silent(self, seconds: float) -> None:
        if self.silent_seconds > seconds:
            self._killed_after = seconds
            self._process.kill()

    def close(self) -> None:
        self._process.kill()
        self._thread.submit(self._pipe.close)
        self._thread.shutdown(wait=False)


class WorkerPool(Feeder):
    """A feeder whose events are read by `jobs` worker processes."""

    def __init__(self, name: str, committer: Committer, jobs: int) -> None:
        super().__init__(name, committer)
        self._committer, self._jobs = committer, jobs
        self._workers: dict[asyncio.Task[bool], _Process] = {}  # By the task that answers each.
        self._failures: list[Exception] = []

    def why_not_ready(self) -> str | None:
        return self._hung_for(SILENT_SECONDS_MAX) or super().why_not_ready()

    def _hung_for(self, seconds: float) -> str | None:
        hung = [each.name for each in self._workers.values() if each.silent_seconds > seconds]
        return f"worker {hung[0]} has been silent for over {seconds} seconds" if hung else None

    async def feed_record(
        self, batches: Batches, on_idle: Callable[[], Awaitable[None]] | None = None
    ) -> None:
        await self._run([None] * self._jobs, partial(self._deal, batches, on_idle))

    async def feed_topic(self, connection: "Connection", start: "Start", *, follow: bool) -> bool:
        """As `TopicFeed.run`. The partitions are dealt out in turn, and each worker gets some."""
        offsets = sorted(start.offsets.items())
        shares = [dict(offsets[n :: self._jobs]) for n in range(min(self._jobs, len(offsets)))]
        jobs = [TopicJob(connection, start._replace(offsets=each), follow) for each in shares]
        if is_done := await self._run([*jobs], self._sum_reports):
            self.has_caught_up()
        return is_done

    async def finish(self) -> None:
        try:
            await self._stop_workers()
        finally:
            await super().finish()

    async def _run(
        self, jobs: list[TopicJob | None], beside: Callable[[], Coroutine[Any, Any, None]]
    ) -> bool:
        """Run a worker for each job, and return whether they all reached the end."""
        for number, job in enumerate(jobs, 1):
            worker = _Process(number, self._committer, job)
            self._workers[asyncio.create_task(self._answer(worker, job))] = worker
        answering, helper = list(self._workers), asyncio.create_task(beside())
        try:
            while all(ends := [task.result() for task in answering if task.done()]):
                if len(ends) == len(answering):
                    break
                if helper.done():
                    helper.result()
                for worker in self._workers.values():
                    worker.kill_if_silent(STUCK_SECONDS)
                await self.call(self._committer.tick)
                running = [task for task in answering if not task.done()] or answering
                await asyncio.wait(running, timeout=IDLE_SECONDS)
        except Exception as error:
            self._failures.append(error)
        finally:
            helper.cancel()
        await self._stop_workers()  # If this task is cancelled instead, `finish` stops them.
        return all(task.result() for task in answering)

    async def _stop_workers(self) -> None:
        """Let each worker hand over what it holds. Then raise the failure that matters most."""
        began = time.monotonic()
        for worker in self._workers.values():
            worker.is_stopping = True
        while running := [task for task in self._workers if not task.done()]:
            await asyncio.wait(running, timeout=IDLE_SECONDS)
            if time.monotonic() - began > STOP_SECONDS_MAX:
                for worker in self._workers.values():
                    worker.kill_if_silent(STOP_SECONDS_MAX)
        failures, self._failures, self._workers = self._failures, [], {}
        if failures:  # Kafka's failures are waited out, so they must not hide any other.
            raise min(failures, key=lambda each: isinstance(each, KafkaError | TimeoutError))

    async def _answer(self, worker: _Process, job: TopicJob | None) -> bool:
        """Answer a worker until it ends, and return whether it reached the end of its share."""
        try:
            message, has_order = await worker.receive(), False
            while not isinstance(message, Ended):
                if isinstance(message, Call):
                    method = getattr(self._committer, message.method)
                    answer = await self.call(partial(method, *message.arguments))
                else:
                    self._note(worker, message)
                    if has_order:
                        worker.orders.task_done()
                    answer = await _next_order(worker, 0 if job else IDLE_SECONDS)
                    has_order = answer not in ([], "stop")
                message = await worker.receive(answer)
            self._note(worker, message.report)
            if message.error:
                kind, text = message.error
                self._failures.append(kind.__new__(kind, text))
            await worker.dismiss()
            return message.is_done
        except Exception as error:
            self._failures.append(error)
            return False
        finally:
            worker.close()

    def _note(self, worker: _Process, report: Report) -> None:
        self.count(report.events - worker.report.events)
        worker.report = report

    async def _sum_reports(self) -> None:
        while True:
            workers = self._workers.values()
            is_known = not self._hung_for(LAG_SECONDS_MAX)
            self.set_lag(sum(each.report.lag for each in workers) if is_known else math.nan)
            await self.call(lambda: None)  # The lag grows stale while the committer is stuck.
            if all(each.report.has_caught_up for each in workers):
                self.has_caught_up()
            await asyncio.sleep(IDLE_SECONDS)

    async def _deal(self, batches: Batches, on_idle: Callable[[], Awaitable[None]] | None) -> None:
        """Send each line to its table's worker. The record is read once, so it may be a pipe."""
        queues = [worker.orders for worker in self._workers.values()]
        async with aclosing(read_ahead(batches)) as coming:
            async for batch in coming:
                await _deal_batch(batch, queues)
                if on_idle and not batch:
                    for queue in queues:
                        await queue.join()
                    await on_idle()
        for queue in queues:
            await queue.put("end")


async def _next_order(worker: _Process, seconds: float) -> Order:
    """Lines that were dealt come before a stop, so that all before an error in a file is kept."""
    if not worker.orders.empty():
        return worker.orders.get_nowait()
    if worker.is_stopping:
        return "stop"
    with suppress(TimeoutError):
        async with asyncio.timeout(seconds):
            return await worker.orders.get()
    return []


async def _deal_batch(lines: list[NumberedLine], queues: list[asyncio.Queue[Order]]) -> None:
    """Stop at a line that has no table. To the table's worker, it would only look like a gap."""
    shares: list[list[NumberedLine]] = [[] for _ in queues]
    try:
        for numbered in lines:
            shares[crc32(_table_of(numbered).encode()) % len(shares)].append(numbered)
    finally:
        for queue, share in zip(queues, shares, strict=True):
            if share:
                await queue.put(share)


def _table_of(numbered: NumberedLine) -> str:
    try:
        if "seq" in (event := orjson.loads(numbered[1])) and type(table := event["table"]) is str:
            return table
    except (ValueError, TypeError, KeyError):
        pass
    return str(event_at(numbered, None)[0]["table"])  # A sink has wrapped it, or else this raises.
