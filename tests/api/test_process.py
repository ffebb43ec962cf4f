"""`blackjack api` as it is run: on a journal and on Kafka, through kills and restarts."""

import asyncio
from contextlib import ExitStack
from random import Random

import pytest

from tests.api.serving import Process, last_public_seqs, serving, until
from tests.notary.signing import KEY
from tests.support.crowd import Crowd
from tests.support.manual import assert_documented, total
from tests.support.records import play_record
from tests.support.story import live_table
from tests.support.tools import DATA, blackjack, json_lines

JOURNAL = DATA / "golden-0.2.0.jsonl"


def as_file(lines):
    return b"".join(line + b"\n" for line in lines)


def rebuilt(folder, lines, events):
    with serving(f"sqlite:///{folder}/rebuilt.db") as fresh:
        return fresh.take(lines).all_answers(events)


def test_it_follows_a_journal_keeps_tokens_out_of_its_log_and_stops_cleanly(tmp_path):
    table, journal, tokens = live_table(), tmp_path / "events.jsonl", tmp_path / "tokens"
    journal.write_bytes(as_file(table.lines))
    tokens.write_text("right-token\n")
    with Process(tmp_path, "--record", journal, "--token-file", tokens) as api:
        api.ready().http.headers["Authorization"] = "Bearer wrong-token"
        assert api.status_of("/v1/tables") == 401
        api.http.headers["Authorization"] = "Bearer right-token"
        with api.stream() as stream:
            with journal.open("ab") as file:
                file.write(as_file(table.void().lines[2:]))
            assert len(stream.up_to(4)) == 2
            assert total(api.ask("/metrics").content, "api_streams") == 1
            api.process.terminate()
            assert list(stream) == []
        assert api.process.wait() == 0
    assert api.logs("token_refused") and "-token" not in api.log_file.read_text().replace(
        str(tmp_path), ""
    )
    assert_documented(api.logs())
    assert not list(tmp_path.glob("*.db"))


@pytest.mark.long
@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        (["--http-host", "0.0.0.0", "--database", "sqlite://"], "needs --token-file"),
        (["--token-file", "missing"], "Can't read the token file"),
        (["--database", "other://api:secret@/api"], "--database must be"),
        (["--database", "sqlite://"], "needs a file"),
        (["--database", "sqlite:///missing/api.db"], "Can't use the database"),
        (["--log", "log"], "--log-key"),
        (["--log-key", KEY], "--log-key has no effect without --log"),
        (["--topic-prefix", "other"], "--topic-prefix has no effect"),
        (["--record", "missing.jsonl"], "missing.jsonl"),
    ],
)
def test_a_bad_setting_is_named(tmp_path, flags, cause):
    record = [] if "--record" in flags else ["--record", JOURNAL]
    done = blackjack("api", "--http-port", 0, *record, *flags, cwd=tmp_path)
    assert done.returncode == 2 and b"secret" not in done.stderr
    assert cause in json_lines(done.stderr)[-1]["detail"]


def test_without_a_token_a_probe_may_use_any_host_name_and_a_query_may_not(tmp_path):
    with Process(tmp_path, "--record", JOURNAL) as api:
        api.ready().http.headers["Host"] = "api.example"
        paths = ("/health/live", "/health/ready", "/metrics", "/v1/tables")
        assert [api.status_of(path) for path in paths] == [200, 200, 200, 421]


@pytest.mark.long
def test_it_stops_at_a_gap_and_says_so(tmp_path):
    lines = live_table().void().void().lines
    (journal := tmp_path / "events.jsonl").write_bytes(as_file(lines[:2] + lines[4:]))
    done = blackjack("api", "--http-port", 0, "--record", journal, cwd=tmp_path)
    assert done.returncode == 2 and "seq 5" in json_lines(done.stderr)[-1]["detail"]


@pytest.mark.long
def test_after_kills_in_mid_batch_the_answers_are_those_of_a_rebuild(new_database, tmp_path):
    played = play_record(modes={f"t{n}": "single" for n in range(20)}, rounds=20, mischief=0.05)
    (journal := tmp_path / "events.jsonl").write_bytes(as_file(played.lines))
    flags, sample = ("--record", journal, "--database", new_database()), played.events[::40]
    for share in (0.2, 0.6):
        with Process(tmp_path, *flags) as api:
            api.until_it_has([played.events[int(share * len(played.lines))]])
    with Process(tmp_path, *flags) as api:
        assert api.ready().all_answers(sample) == rebuilt(tmp_path, played.lines, sample)


@pytest.mark.long
async def test_replicas_answer_as_a_rebuild_after_a_kill_and_a_database_crash(
    casino, postgres, tmp_path
):
    def start():
        return stack.enter_context(Process(tmp_path, "--database", url, **casino.environment))

    def holders():
        return postgres.count(
            "(SELECT DISTINCT pid FROM pg_locks WHERE locktype = 'advisory'"
            " AND mode = 'ExclusiveLock' AND objsubid = 2) AS holders"
        )

    async def played(rounds):
        await client.until(lambda: len(client.of("round_ended")) >= rounds)

    modes, url = {f"t{n}": "single" for n in range(6)}, postgres.new_database()
    crowd = Crowd(Random(1), modes, rounds=10**6)
    with ExitStack() as stack:
        one, two = start(), start()
        await casino.serve()
        await asyncio.to_thread(until, lambda: one.ready() and two.ready() and holders() == 2)
        async with casino.client() as client:
            await client.start_playing(crowd)
            await played(12)
            one.kill()
            await played(24)
            await asyncio.to_thread(postgres.crash)
            assert two.status_of("/v1/tables") == 503
            crowd.rounds = max(crowd.played.values()) + 3
            postgres.start()  # On this thread, since it dies with the one that starts it.
            three = start()
            await client.finish_playing()
        wanted = rebuilt(tmp_path, client.lines, client.events)
        for api in (two, three):
            assert api.until_it_has(client.events).all_answers(client.events) == wanted
            with api.stream("t0", 0) as stream:
                assert len(stream.up_to(last_public_seqs(client.events)["t0"])) > 30
            assert_documented(api.logs())


@pytest.mark.long
async def test_on_kafka_it_keeps_a_file_by_default_and_takes_no_event_twice(casino, tmp_path):
    await casino.serve()
    async with casino.client() as client:
        await client.start_playing(Crowd(Random(1), {"a": "single", "b": "single"}, rounds=2))
        await client.finish_playing()
    for new in (len(client.events), 0):
        with Process(tmp_path, **casino.environment) as api:
            assert len(api.ready().every("rounds")) == 4
            assert until(lambda: api.logs("follower_caught_up"))[0]["events"] == new
    assert (tmp_path / "blackjack-api.db").exists()
