"""One worker's process. It has a pipe to the committer, on which it asks and waits for the answer.

So a committer that is slow holds its workers back, and the pipe never has more than one message.
"""

import asyncio
import gc
import os
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from multiprocessing.connection import Connection as Pipe
from typing import TYPE_CHECKING, Any, Literal, NamedTuple

from aiokafka.errors import KafkaError

from blackjack.common import logs
from blackjack.common.errors import CannotRun
from blackjack.common.event_loop import run
from blackjack.common.processes import follow_the_parent
from blackjack.record.follower.committer import Worker
from blackjack.record.follower.feeder import Feeder
from blackjack.record.follower.intake import Intake
from blackjack.record.lines import NumberedLine
from blackjack_contracts._kafka.tasks import cancel_until_done

if TYPE_CHECKING:
    from blackjack.record.follower.topic import Start
    from blackjack_contracts.connection import Connection

REPORT_SECONDS = 0.5  # How often a worker that reads the topic reports, and learns of a stop.


@dataclass(frozen=True)
class TopicJob:
    connection: "Connection"
    start: "Start"  # Its offsets are those of this worker's partitions alone.
    follow: bool


class Call(NamedTuple):
    """A worker calls a method of the committer."""

    method: str
    arguments: tuple[Any, ...]


class Report(NamedTuple):
    """A worker says how it fares. The answer is an Order."""

    events: int = 0
    lag: float = float("nan")
    has_caught_up: bool = False


class Ended(NamedTuple):
    """A worker's last message. It has handed over all that it could."""

    report: Report
    is_done: bool  # False if it was stopped, or if the topic's partitions have changed.
    error: tuple[type[Exception], str] | None  # Our errors can't be pickled whole.


# A file's next lines for this worker, if there are any. "end" means that the file has no more.
Order = list[NumberedLine] | Literal["end", "stop"]


class _RemoteCommitter:
    def __init__(self, pipe: Pipe) -> None:
        self._pipe = pipe

    def __getattr__(self, method: str) -> Callable[..., Any]:
        return lambda *arguments: _ask(self._pipe, Call(method, arguments))


class _WorkersFeeder(Feeder):
    """It logs nothing, since the committer speaks for all of its workers."""

    _has_caught_up = False

    def has_caught_up(self) -> None:
        self._has_caught_up = True

    def report(self) -> Report:
        return Report(self.events, self._recent_lag(), self._has_caught_up)


def work(
    pipe: Pipe,
    new_worker: Callable[[Any], Worker],
    job: TopicJob | None,
    log_as: tuple[str, str],
    gc_threshold: tuple[int, int, int],
) -> None:
    """Read the partitions of `job`, or with no job the lines that the committer sends."""
    follow_the_parent()
    gc.set_threshold(*gc_threshold)
    logs.configure_logs(*log_as)
    logs.never_wait()
    feeder = _WorkersFeeder("worker", new_worker(_RemoteCommitter(pipe)))
    is_done, error = False, None
    try:
        is_done = run(_read(feeder, pipe, job))
    except (CannotRun, KafkaError, TimeoutError) as failure:
        error = type(failure), " ".join(map(str, failure.args))
    except Exception as failure:
        logs.log_error("crashed", "critical", failure)
        error = CannotRun, "A worker has crashed. The log line 'crashed' has the cause."
    _ask(pipe, Ended(feeder.report(), is_done, error))


async def _read(feeder: _WorkersFeeder, pipe: Pipe, job: TopicJob | None) -> bool:
    tasks = [asyncio.create_task(_obey(feeder, pipe, pause=REPORT_SECONDS if job else 0))]
    tasks += [asyncio.create_task(_read_topic(feeder, job))] if job else []
    gc.freeze()
    done, _ = await asyncio.wait(tasks, return_when=asyncio.FIRST_COMPLETED)
    await cancel_until_done(tasks, every=REPORT_SECONDS)
    await feeder.finish()
    return all([task.result() for task in done])  # noqa: C419  (Any of them may raise.)


async def _obey(feeder: _WorkersFeeder, pipe: Pipe, pause: float) -> bool:
    """Reports go through the projection's thread, so they cease if that thread is stuck."""
    intake = Intake(feeder.projection)
    while (order := await feeder.call(partial(_ask, pipe, feeder.report()))) != "stop":
        if order == "end":
            await feeder.call(intake.finish)
            return True
        await feeder.feed(intake, {None: order})
        await asyncio.sleep(pause)
    return False


async def _read_topic(feeder: Feeder, job: TopicJob) -> bool:
    from blackjack.record.follower.topic import TopicFeed  # Slow to import.
    from blackjack_contracts._kafka.cluster import Cluster

    gc.freeze()
    async with Cluster(job.connection) as cluster:
        return await TopicFeed(feeder, cluster, job.start).run(follow=job.follow, is_worker=True)


def _ask(pipe: Pipe, message: Call | Report | Ended) -> Any:
    try:
        pipe.send(message)
        return pipe.recv()
    except (EOFError, OSError):  # The committer has ended, and it says why.
        os._exit(1)
