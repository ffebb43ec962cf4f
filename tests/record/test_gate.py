"""Whoever meets something from a later release writes nothing for it, and says "upgrade"."""

import hashlib
import json
import subprocess
import sys
import zlib

import pytest
from aiokafka import AIOKafkaProducer

from blackjack.audit.verdict import Head
from blackjack.audit.verify import verify
from blackjack.record.gate import TooNew
from blackjack.serve.runtime import snapshot
from blackjack.serve.runtime.keys import Keyring
from blackjack.serve.runtime.tables import Tables
from blackjack_contracts import partition_of
from tests.support import later
from tests.support.forger import (
    GOLDEN,
    GOLDEN_KEYS,
    canonical,
    first,
    golden_events,
    golden_lines,
    rechained,
    saved,
)
from tests.support.later import ADDITIONS, later_lines
from tests.support.moves import show
from tests.support.story import KEY, live_table
from tests.support.tools import as_lines, blackjack, clean_environment

every_addition = pytest.mark.parametrize("addition", ADDITIONS, ids=lambda each: each.__name__)


def assert_says_upgrade(text):
    assert "upgrade" in text
    assert not any(word in text.lower() for word in ("restore", "backup", "damaged", "fault "))


@every_addition
def test_the_auditor_stops_at_that_table_and_verifies_the_others(addition):
    verdict = verify([*later_lines(addition), *golden_lines("solo")])
    assert (verdict.result, verdict.exit_status, verdict.findings) == ("upgrade", 2, [])
    assert [head.table for head in verdict.heads] == ["solo"]


@every_addition
def test_a_finding_at_another_table_comes_first(addition):
    forged = golden_events("solo")
    first(forged, "player_settled")["player"] = "thief"
    verdict = verify([*later_lines(addition), *rechained(forged)])
    assert (verdict.exit_status, {each.table for each in verdict.findings}) == (1, {"solo"})


def test_a_finding_before_it_and_a_broken_chain_after_it_are_still_found():
    events = golden_events("roma")
    first(events, "player_settled")["player"] = "thief"
    later.a_field(events)
    lines = rechained(events)
    lines[-2] = lines[-2].replace(b'"cause":"', b'"cause":"x')
    assert [finding.kind for finding in verify(lines).findings] == ["fact", "chain"]


@every_addition
def test_a_head_that_a_later_auditor_gave_is_no_finding(addition):
    lines = later_lines(addition)
    head = Head("roma", len(lines), hashlib.sha256(lines[-1]).hexdigest())
    assert verify(lines, [head]).result == "upgrade"


@pytest.mark.parametrize("line", [{"v": 2}, {"v": 2, "table": "roma", "kind": "unheard of"}])
def test_a_later_format_may_have_any_shape(line):
    assert verify([*golden_lines("roma"), canonical(line)]).result == "upgrade"


def test_an_extract_may_state_later_rules():
    events = golden_events("roma")
    later.a_rule(events)
    mark = {name: events[0][name] for name in ("v", "table", "mode", "currency", "rules")}
    mark |= {"type": "extract", "from_seq": 2}
    assert verify([canonical(mark), *golden_lines("roma")[1:]]).result == "upgrade"


@pytest.mark.parametrize(
    "words", ["verify", "verify --json", "round", "report", "player --player anna", "export --csv"]
)
def test_each_audit_command_exits_2(words, tmp_path):
    record = saved(tmp_path / "events.jsonl", later_lines(later.a_rule))
    done = blackjack("audit", *words.split(), record)
    assert done.returncode == 2
    assert_says_upgrade((done.stdout + done.stderr).decode())
    assert b"side_bets" in done.stdout + done.stderr


def test_another_tables_round_can_still_be_told(tmp_path):
    lines = [*later_lines(later.a_format), *golden_lines("solo")]
    done = blackjack("audit", "round", saved(tmp_path / "events.jsonl", lines), "--table", "solo")
    assert (done.returncode, b"VERIFIED" in done.stdout) == (0, True)


@every_addition
def test_a_journal_is_left_as_it_is(addition, tmp_path):
    journal = saved(tmp_path / "events.jsonl", later_lines(addition))
    journal.write_bytes(before := journal.read_bytes() + b'{"cause":"torn')
    flags = ("--journal", journal, "--key-file", GOLDEN_KEYS)
    done = blackjack("pipe", *flags, stdin=as_lines([show("roma")]))
    assert (done.returncode, done.stdout, journal.read_bytes()) == (2, b"", before)
    assert_says_upgrade(json.loads(done.stderr)["detail"])


def test_a_process_passes_over_a_new_field_of_an_answer_that_changes_nothing():
    events, tables = golden_events("roma"), Tables(Keyring(KEY))
    first(events, "command_stale")["why"] = "round_over"
    for line in rechained(events):
        tables.absorb(line)
    assert tables.by_id["roma"].seq == len(events)


@pytest.mark.parametrize(
    ("known", "new"),
    [
        (b'"EUR",{"bet_ms"', b'"EUR",{"side_bets":true,"bet_ms"'),
        (b'"type":"open_table"', b'"type":"open_vip_table"'),
        (b'"type":"place_bet"', b'"type":"place_bet","bonus":5'),
    ],
    ids=["rule", "control command", "open round"],
)
def test_a_snapshot_does_not_hide_it(known, new):
    (part,) = snapshot.encode(live_table().bet({"1": 100}).tables.by_id.texts(), 7)
    label, _, text = part.partition(b"\n")
    text = text.replace(known, new)
    label = json.loads(label) | {"checksum": zlib.crc32(b"7" + text)}
    with pytest.raises(TooNew):
        list(snapshot.decode([canonical(label) + b"\n" + text]).tables)


@pytest.mark.parametrize("addition", [later.a_rule, later.a_field], ids=["rule", "field"])
async def test_the_service_and_the_doctor_write_nothing(casino, addition):
    lines = later_lines(addition)
    async with AIOKafkaProducer(**casino.connection.options()) as producer:
        for line in lines:
            await producer.send(casino.topics.events, line, partition=partition_of("roma", 3))
    service = casino.start()
    assert await service.exit_status() == 2
    assert_says_upgrade(service.logs("cannot_run")[0]["detail"])
    assert_says_upgrade((await casino.doctor())[1])
    written = await casino.read(casino.topics.events, committed=False)
    assert [record.value for record in written] == lines


def test_a_release_that_writes_version_2_still_reads_version_1(tmp_path):
    def as_version_2(*arguments, **more):
        program = (
            "from blackjack_contracts import versions; versions.FORMAT_VERSION = 2\n"
            "from blackjack.main import main; main()"
        )
        command = [sys.executable, "-c", program, *arguments]
        return subprocess.check_output(command, cwd=tmp_path, env=clean_environment(), **more)

    journal = saved(tmp_path / "events.jsonl", GOLDEN.read_bytes().splitlines())
    flags = ("--journal", journal, "--key-file", GOLDEN_KEYS)
    assert json.loads(as_version_2("pipe", *flags, input=as_lines([show("solo")])))["v"] == 2
    assert b"PASS" in as_version_2("audit", "verify", journal)
    assert verify(journal.read_bytes().splitlines()).result == "upgrade"
