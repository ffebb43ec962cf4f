import asyncio
import json
import signal
import subprocess
from random import Random

import pytest
from aiokafka import AIOKafkaProducer

from blackjack.audit import parallel
from blackjack.audit.checks import Checks
from blackjack.audit.verify import VerdictBuilder, verify
from tests.support.crowd import Crowd
from tests.support.forger import GOLDEN, first, golden_events, golden_lines, rechained, saved
from tests.support.tools import BLACKJACK, DATA, blackjack, clean_environment

pytestmark = pytest.mark.long


def forged_lines():
    events = golden_events("roma")
    first(events, "card_dealt", seq=19)["card"] = "7H"
    return rechained(events)


def test_a_true_record_passes_and_says_what_is_unproved():
    done = blackjack("audit", "verify", GOLDEN)
    text = done.stdout.decode()
    assert (done.returncode, done.stderr) == (0, b"")
    assert "11 settled and verified, 3 void and verified, 1 void without a seed, 4 open" in text
    assert "table solo, round 5, seq 40: still open" in text


def test_a_forgery_on_standard_input_is_named():
    done = blackjack("audit", "verify", "-", stdin=b"\n".join(forged_lines()))
    assert done.returncode == 1
    assert b"table roma, round 1, seq 19: card 8 " in done.stdout
    assert b"expected 7D, found 7H" in done.stdout


def test_an_empty_record_fails_and_a_missing_one_cannot_run(tmp_path):
    assert blackjack("audit", "verify", "-").returncode == 1
    missing = blackjack("audit", "verify", tmp_path / "none.jsonl")
    assert (missing.returncode, b"No such file" in missing.stderr) == (2, True)


def test_a_record_saved_as_utf_16_with_windows_line_ends_passes():
    text = GOLDEN.read_text(encoding="utf-8").replace("\n", "\r\n\r\n")
    assert blackjack("audit", "verify", "-", stdin=text.encode("utf-16")).returncode == 0


def test_strict_fails_an_extract(tmp_path):
    extract = saved(tmp_path / "extract.jsonl", golden_lines("roma")[28:])
    done = blackjack("audit", "verify", extract, "--json")
    assert (done.returncode, json.loads(done.stdout)["result"]) == (0, "partial")
    assert blackjack("audit", "verify", extract, "--strict").returncode == 1


@pytest.mark.parametrize("form", [(), ("--json",)], ids=["text", "json"])
def test_saved_output_serves_as_heads(tmp_path, form):
    heads = tmp_path / "monday"
    heads.write_bytes(blackjack("audit", "verify", GOLDEN, *form).stdout)
    cut = saved(tmp_path / "cut.jsonl", golden_lines()[:-1])
    report = json.loads(blackjack("audit", "verify", cut, "--heads", heads, "--json").stdout)
    assert (report["v"], report["result"], report["counts"]["heads_confirmed"]) == (1, "fail", 3)
    assert report["rounds"]["presumed"] == 0
    assert report["findings"][-1]["kind"] == "head"


def test_a_file_that_holds_no_heads_is_refused():
    done = blackjack("audit", "verify", GOLDEN, "--heads", GOLDEN)
    assert (done.returncode, b"Line 1 of" in done.stderr) == (2, True)


def test_several_processes_find_just_what_one_does(monkeypatch):
    monkeypatch.setattr(parallel, "SMALL_RECORD_BYTES", 1000)
    lines = [*golden_lines("solo"), b"junk", *forged_lines(), *golden_lines("milano")]
    heads = verify(golden_lines()).heads
    numbered, builder = list(enumerate(lines, 1)), VerdictBuilder(checks=Checks(tuple(heads)))
    batches = [numbered[start : start + 7] for start in range(0, len(lines), 7)]
    parallel.verify_batches(batches, builder, Checks(tuple(heads)), 2, is_whole=True)
    shared, alone = builder.verdict(), verify(lines, heads)
    assert (shared.counts, shared.heads) == (alone.counts, alone.heads)
    assert set(shared.findings) == set(alone.findings)
    assert sorted(each.kind for each in shared.findings) == ["card", "head"]


async def follow(*arguments, then, **environment):
    """Follow a record while `then` adds a forgery to it. Returns the finding and the verdict."""
    process = await asyncio.create_subprocess_exec(
        *(*BLACKJACK, "audit", "verify", "--follow", "--json", *arguments),
        stdout=subprocess.PIPE,
        cwd=DATA,
        env=clean_environment(**environment),
    )
    try:
        async with asyncio.timeout(90):
            await then()
            finding = json.loads(await process.stdout.readline())["finding"]
            process.send_signal(signal.SIGINT)
            verdict = json.loads((await process.communicate())[0].splitlines()[-1])
    finally:
        if process.returncode is None:
            process.kill()
    assert process.returncode == 1
    return finding, verdict


async def test_follow_reports_a_forgery_as_a_file_grows(tmp_path):
    lines = forged_lines()
    path = saved(tmp_path / "growing.jsonl", lines[:9])

    async def grow():
        with path.open("ab") as file:
            file.write(b"\n".join(lines[9:31])[:-5])

    finding, verdict = await follow(path, then=grow)
    assert (finding["seq"], verdict["counts"]["findings"]) == (19, 1)  # The cut is no fault yet.


async def test_the_topic_is_read_as_committed_and_can_be_followed(casino):
    producer = AIOKafkaProducer(
        **casino.connection.options(), transactional_id=casino.topics.events
    )

    async def write(lines, partition, finish):
        await producer.begin_transaction()
        for line in lines:
            await producer.send(casino.topics.events, line, partition=partition)
        await producer.flush()
        await finish()

    async with producer:
        await write([b"aborted junk"], 0, producer.abort_transaction)
        await write(golden_lines("milano"), 0, producer.commit_transaction)
        while len(await casino.read(casino.topics.events)) < len(golden_lines("milano")):
            await asyncio.sleep(0.1)
        done = await casino.blackjack("audit", "verify")
        assert (done.returncode, b"Events: 147 at 1 table" in done.stdout) == (0, True)

        finding, verdict = await follow(
            then=lambda: write(forged_lines(), 2, producer.commit_transaction), **casino.environment
        )
    assert (finding["seq"], verdict["result"]) == (19, "fail")


async def test_what_the_service_writes_verifies_and_exports_byte_for_byte(casino):
    await casino.serve()
    rules = {"live": {"bet_ms": 300, "decision_ms": 300}}
    async with casino.client() as client:
        await client.start_playing(
            Crowd(Random(1), {"a": "live", "b": "single"}, rounds=2, rules=rules)
        )
        await client.finish_playing()
    exported = (await casino.blackjack("audit", "export")).stdout.splitlines()
    assert set(exported) >= set(client.lines)
    verdict = verify(exported)
    assert (verdict.result, verdict.counts.settled) == ("pass", 4)


async def test_a_missing_topic_cannot_run(casino):
    done = await casino.blackjack("audit", "verify", "--topic-prefix", "no-such-casino")
    assert (done.returncode, b"no-such-casino.events is missing" in done.stderr) == (2, True)


def test_an_unreadable_line_exits_2_unless_a_fault_is_proven(tmp_path):
    note = b"Processed a total of 446 messages"
    done = blackjack("audit", "verify", saved(tmp_path / "in.jsonl", [*golden_lines(), note]))
    assert (done.returncode, b"FAULT" in done.stdout) == (2, False)
    assert b"Line 447 of the record is not an event (it is not JSON in UTF-8)" in done.stderr
    forged = saved(tmp_path / "in.jsonl", [*golden_lines("solo"), note, *forged_lines()])
    assert blackjack("audit", "verify", forged).returncode == 1
