"""True records, as sinks and tools leave them."""

import base64
import gzip
import json
import subprocess
from random import Random

import pytest
from aiokafka import AIOKafkaProducer

from blackjack.audit.verify import verify
from blackjack.common.errors import CannotRun
from blackjack.record.extract import Selection, extract
from blackjack.record.period import Period
from blackjack.record.rounds import read_rounds
from blackjack.record.search import Wanted, find_round
from blackjack.record.stored import recognised
from tests.support.forger import GOLDEN, first, golden_events, golden_lines, rechained, saved
from tests.support.records import play_record
from tests.support.story import live_table, single_table
from tests.support.tools import blackjack, program

TRUE = golden_lines()


def reordered(line):
    return json.dumps(dict(reversed(json.loads(line).items())))


def repeated(lines):
    """Each line again at some later place, however much later."""
    random, out = Random(1), list(lines)
    for line in lines:
        out.insert(random.randint(out.index(line) + 1, len(out)), line)
    return out


def each(wrap):
    return [wrap(line).encode() for line in TRUE]


FORMS = {
    "repeated": repeated(TRUE),
    "twice": TRUE + TRUE,
    "reordered": each(reordered),
    "again, reordered": TRUE + each(reordered),
    "kcat": each(lambda line: json.dumps({"topic": "e", "offset": 1, "payload": line.decode()})),
    "rest proxy": each(lambda line: json.dumps({"key": "t", "value": json.loads(line)})),
    "floats": each(lambda line: json.dumps(json.loads(line, parse_int=float))),
    "quoted": each(lambda line: json.dumps(line.decode())),
}


@pytest.mark.parametrize("lines", FORMS.values(), ids=FORMS)
def test_every_reader_finds_the_same_record(lines):
    verdict, true = verify(lines), verify(TRUE)
    assert (verdict.result, verdict.heads) == ("pass", true.heads)
    assert (verdict.counts.events, verdict.counts.repeated) == (446, len(lines) - 446)
    numbered, plain = list(enumerate(lines, 1)), list(enumerate(TRUE, 1))
    assert list(extract(numbered, Selection())) == TRUE
    assert list(read_rounds(numbered)) == list(read_rounds(plain))
    assert find_round(numbered, Wanted("roma", "1")) == find_round(plain, Wanted("roma", "1"))


def test_text_that_a_tool_escaped_gets_its_bytes_back():
    lines = live_table().bet({"1": 100}, "é\u2028😀/\x7f").void().lines
    assert verify([reordered(line).encode() for line in lines]).heads == verify(lines).heads


@pytest.mark.long
def test_repeats_are_noted_and_no_money_is_counted_twice(tmp_path):
    record = saved(tmp_path / "repeated.jsonl", FORMS["repeated"])
    assert (
        b"exact repeats of earlier ones: 446 lines" in blackjack("audit", "verify", record).stdout
    )
    ours, true = (blackjack("audit", "export", "--csv", file) for file in (record, GOLDEN))
    assert (ours.stdout, ours.stderr) == (true.stdout, b"Note: skipped 446 repeated lines.\n")
    statements = [
        json.loads(blackjack("audit", "player", "--player", "anna", "--json", file).stdout)
        for file in (record, GOLDEN)
    ]
    assert statements[0]["totals"] == statements[1]["totals"]


def test_an_old_line_that_comes_again_changed_is_no_repeat():
    lines = golden_lines("napoli")
    forged = lines[20].replace(b'"cause":"', b'"cause":"x')
    assert verify([*lines, forged]).findings[0].kind == "sequence"


@pytest.mark.parametrize(
    "wrap", [bytes, lambda line: json.dumps({"payload": line.decode()}).encode()]
)
def test_a_reformatted_forgery_is_still_one(wrap):
    lines = golden_lines("roma")
    doubled = [*lines[:25], b'{"payout":9000,' + lines[25][1:], *lines[26:]]
    assert "a key twice" in verify(map(wrap, doubled)).findings[0].detail
    events = golden_events("roma")
    first(events, "card_dealt", seq=19)["card"] = "7H"
    forged = [wrap(reordered(line).encode()) for line in rechained(events)]
    assert [finding.kind for finding in verify(forged).findings] == ["card"]


def test_exports_that_overlap_join_into_the_whole_record(tmp_path):
    played = play_record(3, rounds=6)
    numbered, middle = list(enumerate(played.lines, 1)), played.events[100]["time"]
    halves = [
        list(extract(numbered, Selection(period=period)))
        for period in (Period(None, middle), Period(middle, None))
    ]
    joined = enumerate(halves[0] + halves[1], 1)
    assert sorted(extract(joined, Selection())) == sorted(played.lines)
    (packed := tmp_path / "2.jsonl.gz").write_bytes(gzip.compress(b"\n".join(halves[1])))
    done = blackjack("audit", "verify", saved(tmp_path / "1.jsonl", halves[0]), packed, "--strict")
    assert (done.returncode, b"PASS" in done.stdout) == (0, True)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (json.dumps(golden_events("solo")), "one JSON array"),
        ("[\n" + ",\n".join(line.decode() for line in golden_lines("solo")) + "\n]", "array"),
        ("\n".join(json.dumps(event, indent=2) for event in golden_events()), "several lines"),
        ("\n".join(f"roma\t{line.decode()}" for line in TRUE), "a key, a time or an offset"),
        (json.dumps({"value": base64.b64encode(TRUE[0]).decode()}), "base64"),
        (json.dumps({"_source": json.loads(TRUE[0])}), "inside another object"),
        (json.dumps(json.loads(TRUE[0])["command"] | {"v": 1}), "holds commands"),
        ("table,seq,type\nroma,1,table_opened", "is CSV"),
        ("PAR1", "Parquet"),
        ("hello", "something else"),
    ],
    ids=lambda value: value[:12],
)
def test_a_form_that_cannot_be_read_is_named(text, cause):
    with pytest.raises(CannotRun, match=cause):
        list(recognised([line] for line in enumerate(text.encode().splitlines(), 1)))


def test_such_a_form_gets_no_verdict():
    done = blackjack("audit", "verify", "-", stdin=json.dumps(golden_events(), indent=1).encode())
    assert (done.returncode, done.stdout, b"jq -c" in done.stderr) == (2, b"", True)


def with_aborted_events(count):
    """A batch is played, cut off after `count` events, aborted, and played again later."""
    plays = []
    for delay in (0, 500):
        table = single_table().bet({"1": 100, "2": 100}).void()
        start = len(table.lines)
        table.time += delay
        plays.append(table.bet({"1": 100, "2": 200}).void().bet({"1": 300, "2": 300}).void().lines)
    return plays[0][: start + count] + plays[1][start:]


@pytest.mark.parametrize("count", range(1, 16))
def test_aborted_events_are_named_and_the_shuffle_is_not_accused(count):
    lines = with_aborted_events(count)
    verdict = verify(lines)
    [finding] = verdict.findings
    assert (finding.kind, "read_committed" in finding.detail) == ("sequence", True)
    assert verdict.counts.void >= 2
    with pytest.raises(CannotRun, match="read_committed"):
        list(read_rounds(enumerate(lines, 1)))


@pytest.mark.long
async def test_what_kcat_reads_from_a_topic_with_an_aborted_batch(casino):
    lines, topic = with_aborted_events(3), casino.topics.events
    start = verify(lines).findings[0].seq - 1
    async with AIOKafkaProducer(**casino.connection.options(), transactional_id=topic) as producer:
        for batch, finish in (
            (lines[:start], producer.commit_transaction),
            (lines[start : start + 3], producer.abort_transaction),
            (lines[start + 3 :], producer.commit_transaction),
        ):
            await producer.begin_transaction()
            for line in batch:
                await producer.send_and_wait(topic, line, partition=0)
            await finish()
    broker = casino.environment["BLACKJACK_KAFKA_BOOTSTRAP"]
    kcat = [program("kcat"), "-C", "-J", "-b", broker, "-t", topic, "-p", "0"]
    for level, count, kinds in (
        ("read_committed", len(lines) - 3, []),
        ("read_uncommitted", len(lines), ["sequence"]),
    ):
        flags = ["-X", f"isolation.level={level}", "-c", str(count)]
        read = subprocess.run([*kcat, *flags], capture_output=True, check=True, timeout=120).stdout
        assert [finding.kind for finding in verify(read.splitlines()).findings] == kinds


def test_missing_events_do_not_accuse_the_shuffle():
    lines = golden_lines("roma")
    assert [each.kind for each in verify(lines[:7] + lines[8:]).findings] == ["sequence"]


def test_a_player_whose_only_command_was_late_finds_the_round():
    table = live_table()
    round_id = table.round_id
    table.void().bet({"1": 100}, "late", round_id=round_id).bet({"1": 100}, "late")
    found = find_round(enumerate(table.lines, 1), Wanted(None, "1", "late"))
    assert (found.round.id, [each["type"] for each in found.late]) == (round_id, ["command_stale"])
