"""Streams resume without loss or repeat, and drop a reader that falls behind."""

import errno
import socket
import threading
from contextlib import ExitStack, contextmanager

import pytest

from blackjack.api import feeds, streams
from blackjack.common import http_server
from blackjack.common.clock import wall_time
from blackjack.playground.local_kafka.broker import LOOPBACK
from tests.api.serving import serving, until
from tests.support.records import play_record
from tests.support.story import live_table
from tests.support.tools import json_lines


def seqs_for(player, events):
    return [event["seq"] for event in events if event.get("player", player) == player]


def seqs(events):
    return [event["seq"] for event in events]


def test_a_stream_from_a_screens_seq_brings_the_players_own_and_the_tables(serve):
    table = live_table().bet({"1": 100}, "bob")
    api = serve(table.lines)
    with (
        api.stream(after=api.table()["seq"], player="ann") as hers,
        api.stream(after=0, last_event_id=4) as anybodys,
    ):
        table.bet({"1": 1}, "ann", id="small").bet({"1": 200}, "ann").bet({"1": 1}, "bob").void()
        api.take(table.lines)
        rejected, *rest = hers.up_to(len(table.lines))
        public = anybodys.up_to(len(table.lines))
    assert (rejected["reason"], rejected["ref"]) == ("stake_out_of_range", "small")
    assert [(event["type"], event.get("player")) for event in rest[:2]] == [
        ("bet_placed", "ann"),
        ("player_settled", "ann"),
    ]
    assert [event["type"] for event in public] == ["round_ended", "round_opened"]
    assert rest[2:] == public


def test_a_stream_with_no_place_begins_now_and_says_where(serve):
    table = live_table()
    api = serve(table.lines)
    with api.stream() as stream:
        assert next(stream.lines) == b"id: 2"
        api.take(table.void().lines)
        assert seqs(stream.up_to(4)) == [3, 4]


def test_a_reader_who_keeps_reconnecting_loses_and_repeats_nothing(serve, monkeypatch):
    monkeypatch.setattr(feeds, "READ_EVENTS_MAX", 7)
    monkeypatch.setattr(feeds, "BLOCK_EVENTS", 5)
    played = play_record(modes={"t": "live"}, rounds=6, without_stale=True)
    wanted = seqs_for("t-p1", played.events)
    api, got = serve(played.lines[:60]), []
    with api.stream(after=0, player="t-p1") as steady:
        for turn, seq in enumerate(wanted[4::9] + wanted[-1:]):
            if not got or got[-1] < seq:
                with api.stream(last_event_id=got[-1] if got else 0, player="t-p1") as stream:
                    api.take(played.lines[: seq + 30 + 20 * (turn % 3)])
                    got += seqs(stream.up_to(seq))
        assert got == seqs(steady.up_to(wanted[-1])) == wanted
    until(lambda: api.metric("streams") == 0)


def test_readers_who_catch_up_share_their_reads(serve, monkeypatch):
    table, players = live_table(), [f"p{number}" for number in range(200)]
    for player in players:
        table.bet({"1": 100}, player)
    api, reads, read_range = serve(table.void().lines), [], feeds.Feeds._read_range
    monkeypatch.setattr(feeds.Feeds, "_read_range", lambda *a: reads.append(a) or read_range(*a))
    with ExitStack() as stack:
        opened = {p: stack.enter_context(api.stream(after=0, player=p)) for p in players[::10]}
        for player, stream in opened.items():
            got = seqs(stream.up_to(len(table.lines)))
            assert got == seqs_for(player, json_lines(b"\n".join(table.lines)))
    blocks = len(table.lines) // feeds.BLOCK_EVENTS + 1
    assert 1 < blocks <= len(reads) <= blocks * feeds.MISSED_READS_MAX


def test_a_reader_from_a_replica_that_was_ahead_gets_no_repeat(serve):
    table = live_table().void().void().void()
    api = serve(table.lines[:2])
    with api.stream(last_event_id=5) as stream:
        api.take(table.lines)
        assert seqs(stream.up_to(8)) == [6, 7, 8]


def test_a_reader_who_is_past_the_end_is_told_to_start_again(serve, monkeypatch):
    monkeypatch.setattr(streams, "AHEAD_SECONDS_MAX", 0.2)
    text = serve(live_table().lines).get("/v1/stream", table="t", after=3)
    assert text.startswith(":\n\nevent: restart\ndata: {") and "id:" not in text


def test_so_is_one_whose_id_is_reached_only_by_events_that_are_newer_than_the_request(serve):
    table = live_table()
    api = serve(table.lines)
    with api.stream(last_event_id=3) as stream:
        table.time = wall_time() + 60_000
        api.take(table.void().lines)
        assert [next(stream.lines) for _ in range(3)] == [b":", b"", b"event: restart"]


def test_a_polyfills_last_event_id_outranks_after_unless_it_is_empty(serve):
    api = serve(live_table().void().lines)
    for given, header, first in [("", None, 2), (2, None, 3), (2, 3, 4)]:
        with api.stream(after=1, lastEventId=given, last_event_id=header) as stream:
            assert stream.up_to(4)[0]["seq"] == first


def test_a_batch_that_is_larger_than_the_backlog_reaches_a_reader_whole(serve, monkeypatch):
    monkeypatch.setattr(feeds, "BACKLOG_BYTES_MAX", 1000)
    table = live_table()
    api = serve(table.lines)
    with api.stream() as stream:
        for rounds in (1, 20, 1):
            seen = len(table.lines)
            for _ in range(rounds):
                table.void()
            api.take(table.lines)
            assert seqs(stream.up_to(len(table.lines))) == seqs(table.events[seen:])


def test_a_stream_brings_what_another_process_has_projected(serve, new_database):
    table, url = live_table(), new_database()
    writer, other = serve(table.lines, url), serve([], url)
    with other.stream() as stream:
        writer.take(table.void().lines)
        assert seqs(stream.up_to(4)) == [3, 4]


def test_what_another_process_has_projected_comes_before_this_ones(
    serve, new_database, monkeypatch
):
    monkeypatch.setattr(feeds, "POLL_SECONDS", 3600)
    table, url = live_table(), new_database()
    other, api = serve(table.lines, url), serve([], url)
    with api.stream() as stream:
        for writer in (other, api, other, api):
            writer.take(table.void().lines)
        assert seqs(stream.up_to(10)) == list(range(3, 11))


def test_the_projectors_events_neither_wait_for_the_database_nor_come_twice(serve, monkeypatch):
    read, may_read, has_read = feeds.Feeds.read, threading.Event(), threading.Event()

    def held_read(*arguments):
        may_read.wait(30)
        found = read(*arguments)
        has_read.set()
        return found

    monkeypatch.setattr(feeds.Feeds, "read", held_read)
    table = live_table()
    api = serve(table.lines)
    with api.stream() as stream:
        api.take(table.void().lines)
        assert seqs(stream.up_to(4)) == [3, 4] and not has_read.is_set()
        may_read.set()
        until(has_read.is_set)
        for last in (6, 8):
            api.take(table.void().lines)
            assert seqs(stream.up_to(last)) == [last - 1, last]


@pytest.mark.long
def test_on_postgresql_that_does_not_wait_for_the_poll(postgres, monkeypatch):
    monkeypatch.setattr(feeds, "POLL_SECONDS", 3600)
    table, url = live_table(), postgres.new_database()
    with serving(url) as writer, serving(url) as other:
        writer.take(table.lines)
        with other.stream() as stream:
            until(lambda: postgres.count("pg_stat_activity WHERE query LIKE 'LISTEN%'") >= 2)
            for _ in range(2):
                writer.take(table.void().lines)
                assert len(stream.up_to(len(table.lines))) == 2


@contextmanager
def stalled_reader(api, path):
    with socket.socket() as stalled:
        stalled.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 1024)
        stalled.connect((LOOPBACK, api.port))
        stalled.sendall(f"GET {path} HTTP/1.1\r\nHost: localhost\r\n\r\n".encode())
        yield stalled


def was_reset(connection):
    return connection.getsockopt(socket.SOL_SOCKET, socket.SO_ERROR) == errno.ECONNRESET


def test_a_client_that_stalls_in_the_history_or_in_any_answer_loses_its_socket(serve, monkeypatch):
    monkeypatch.setattr(http_server, "STALL_SECONDS_MAX", 0.2)
    table = live_table().bet({"1": 100})
    for _ in range(1500):
        table.set_rules(min_stake=100)
    api = serve(table.lines)
    for path in ("/v1/streams/t?after=0", f"/v1/rounds/{table.round_id}/events"):
        with stalled_reader(api, path) as stalled:
            until(lambda: was_reset(stalled))
    until(lambda: (api.metric("streams"), api.metric("streams_dropped_total")) == (0, 1))


def test_a_reader_who_stops_reading_is_dropped_and_holds_nobody_up(serve, monkeypatch):
    monkeypatch.setattr(http_server, "STALL_SECONDS_MAX", 3600)
    table = live_table()
    api = serve(table.lines)
    with stalled_reader(api, "/v1/streams/t") as stalled, api.stream() as healthy:
        until(lambda: api.metric("streams") == 2)
        while not api.metric("streams_dropped_total"):
            seen = len(table.lines)
            assert seen < 50_000
            for _ in range(40):
                table.set_rules(min_stake=100)
            api.take(table.lines[seen:])
            assert seqs(healthy.up_to(len(table.lines))) == seqs(table.events[seen:])
        until(lambda: api.metric("streams") == 1)
        until(lambda: was_reset(stalled))


def test_past_the_limit_a_stream_is_refused_until_another_ends(serve, monkeypatch):
    monkeypatch.setattr(feeds, "STREAMS_MAX", 1)
    monkeypatch.setattr(feeds, "KEEP_ALIVE_SECONDS", 1)
    api = serve(live_table().lines)
    with api.stream():
        refused = api.ask("/v1/streams/t")
    assert (refused.status_code, refused.headers["retry-after"]) == (503, "1")
    until(lambda: api.metric("streams") == 0)
    with api.stream() as stream:
        assert [next(stream.lines) for _ in range(3)] == [b"id: 2", b"", b":"]
