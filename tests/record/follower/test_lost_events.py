"""A follower that knows events which the record has lost stops, and stays stopped."""

import json
import os
import signal

import pytest

from blackjack.record.continuity import Fork
from blackjack.record.follower.comparison import compare_file
from blackjack.record.follower.feeder import Feeder
from tests.api.serving import Process
from tests.notary.signing import Signed, command_ends
from tests.notary.test_process import run_flags
from tests.record.follower.test_following import HALF, LINES, publish, with_any_jobs
from tests.support.casino import Casino
from tests.support.forger import saved
from tests.support.nobody import nobody  # noqa: F401  (A fixture.)
from tests.support.story import live_table
from tests.support.tools import blackjack, json_lines
from tests.support.workers import workers_of

LOST = "was read before, but the record no longer has it"
NEW_TABLE = live_table().lines


def of(*tables, lines=LINES):
    return [line for line in lines if json.loads(line)["table"] in tables]


def files_in(folder):
    return {each: each.read_bytes() for each in folder.rglob("*") if each.is_file()}


async def compare(folder, lines, *, follow=False):
    """With a notary that has signed the first half."""
    with Signed(folder).sign(LINES[:HALF]).notary() as notary:
        batches = (batch for batch in [list(enumerate(lines, 1))])
        await compare_file(Feeder("notary", notary), batches, follow=follow)


@pytest.mark.parametrize("follow", [False, True])
async def test_a_file_that_has_lost_a_table_and_played_on_is_a_fork(tmp_path, follow):
    with pytest.raises(Fork, match=f"'uno': seq \\d+ {LOST}"):
        await compare(tmp_path, of("roma", "solo"), follow=follow)


async def test_a_new_table_at_the_start_of_a_file_hides_no_loss(tmp_path):
    with pytest.raises(Fork, match=f"'uno': seq \\d+ {LOST}"):
        await compare(tmp_path, NEW_TABLE + of("roma", "solo"))


async def test_a_file_of_other_tables_may_be_read_once_but_not_followed(tmp_path):
    await compare(tmp_path, NEW_TABLE)
    with pytest.raises(Fork, match=LOST):
        await compare(tmp_path, NEW_TABLE, follow=True)


async def test_an_older_copy_may_be_read_once_but_not_followed(tmp_path):
    older = LINES[: command_ends(LINES)[5]]
    await compare(tmp_path, older)
    with pytest.raises(Fork, match=LOST):
        await compare(tmp_path, older, follow=True)


@pytest.mark.parametrize(
    "lines",
    [LINES, LINES[HALF:], NEW_TABLE + of("roma", lines=LINES[HALF:])],
    ids=["whole", "the next part", "a next part that begins with a new table"],
)
async def test_a_file_that_goes_on_is_taken(tmp_path, lines):
    await compare(tmp_path, lines, follow=True)


@pytest.mark.long
def test_a_notary_that_has_lost_its_state_still_knows_what_its_log_holds(tmp_path):
    place = Signed(tmp_path).sign(LINES[:HALF])
    place.state.unlink()
    before = place.checkpoint.read_bytes()
    done = blackjack(*run_flags(place), saved(tmp_path / "record", of("roma", "solo")))
    assert (done.returncode, LOST in done.stderr.decode()) == (2, True)
    assert place.checkpoint.read_bytes() == before


@pytest.mark.long
@pytest.mark.parametrize(("name", "partitions"), [("notary", 3), ("archive", 2)])
async def test_after_a_table_is_lost_nothing_more_is_written(casino, tmp_path, name, partitions):
    place = Signed(tmp_path)
    command = run_flags(place) if name == "notary" else ["archive", "write", "--to", place.log]
    await publish(casino, LINES[:HALF])
    assert (await casino.blackjack(*command)).returncode == 0
    before = files_in(place.log)
    async with Casino(casino.connection.bootstrap, tmp_path, partitions) as restored:
        await publish(restored, of("roma", "solo"))
        for jobs in (1, 2, 1):
            done = await restored.blackjack(*command, "--jobs", jobs)
            assert done.returncode == 2
            assert "a fork in the table 'uno'" in json_lines(done.stderr)[-1]["detail"]
    assert files_in(place.log) == before


@pytest.mark.long
@with_any_jobs
async def test_a_follower_that_runs_through_the_loss_stops_too(casino, tmp_path, jobs):
    await publish(casino, LINES[:HALF])
    command = run_flags(Signed(tmp_path))
    service = await casino.start("--follow", "--jobs", jobs, command=command).ready()
    processes = [service.process.pid, *workers_of(service.process)]
    for process in processes:
        os.kill(process, signal.SIGSTOP)
    await casino.recreate(casino.topics.events)
    await publish(casino, of("roma", "solo", lines=LINES[:HALF]))
    for process in processes:
        os.kill(process, signal.SIGCONT)
    assert await service.exit_status() == 2
    assert LOST in service.logs("cannot_run")[0]["detail"]


@pytest.mark.long
async def test_the_query_service_is_never_ready_with_a_lost_table(casino, nobody, tmp_path):
    await publish(casino, LINES[:HALF])
    with Process(tmp_path, **casino.environment) as api:
        api.ready()
    async with Casino(casino.connection.bootstrap, tmp_path) as restored:
        await publish(restored, of("roma", "solo"))
        for _ in range(2):
            service = restored.start(command=["api"])
            while service.process.poll() is None:
                assert (await service.get("/health/ready"))[0] != 200
            assert service.process.returncode == 2
            assert LOST in service.logs("cannot_run")[0]["detail"]
    without_kafka = await restored.blackjack(
        "api", "--http-port", 0, cwd=tmp_path, BLACKJACK_KAFKA_BOOTSTRAP=nobody
    )
    assert without_kafka.returncode == 2
    with Process(tmp_path, **casino.environment) as api:  # The prefix was only mistyped.
        assert len(api.ready().every("tables", player="uno-p0")) > 0
