"""The rows and the position commit together, whoever writes and however the batches fall."""

import json
from contextlib import closing
from hashlib import sha256
from random import Random

import pytest
from sqlalchemy import select, text

from blackjack.api import schema
from blackjack.api.database import Database, parse_url
from blackjack.api.packing import pack, unpack
from blackjack.common.errors import CannotRun
from blackjack.record.continuity import Bookmark, TableHead
from blackjack.record.follower.intake import Intake
from blackjack.record.follower.projection import EventBatch, Unavailable
from tests.api.serving import serving, until
from tests.support.modern_crowd import ModernCrowd
from tests.support.records import play_record
from tests.support.story import live_table


def all_rows(url):
    with closing(Database(parse_url(url))) as database, database.snapshot() as connection:
        return {
            name: connection.execute(select(table).order_by(*table.primary_key)).all()
            for name, table in schema.tables.metadata.tables.items()
        }


def batch_of(lines, offset=0):
    last, digest = json.loads(lines[-1]), sha256(lines[-1]).hexdigest()
    heads = {"t": TableHead(last["seq"], digest, last["time"])}
    events = [(json.loads(line), line) for line in lines]
    return EventBatch([events], heads, {0: Bookmark(offset, digest, 1)})


def test_the_rows_are_the_same_however_the_batches_are_cut_or_repeated(serve, new_database):
    lines = play_record(2, rounds=3, kind=ModernCrowd, mischief=0.2, bettors=40).lines
    whole, pieces, random = new_database(), new_database(), Random(1)
    serve(lines, whole)
    api, at = serve([], pieces), 0
    intake = Intake(api.projector)
    while at < len(lines):
        size = random.choice((1, 3, 20, 100))
        intake.take(enumerate(lines[at : at + size]))
        at += size
    api.take(lines)
    rows = all_rows(whole)
    assert rows == all_rows(pieces)
    assert len(rows["api_rounds"]) < len(rows["api_pieces"]) < len(lines) / 20


def test_packing_keeps_every_byte_even_if_a_bet_quotes_the_head():
    table = live_table()
    head = sha256(table.lines[-1]).hexdigest()
    table.bet({"1": 100}, client_seed="\0\n" + head, meta={"prev": head})
    for lines in (table.lines, table.lines[::-1], table.lines[:1]):
        assert unpack(pack(lines)) == lines


@pytest.mark.parametrize("known", [0, 2])
def test_a_stale_projector_cannot_write_over_another(serve, new_database, known):
    url, lines = new_database(), live_table().void().void().lines
    stale, current = serve(lines[:known], url).projector, serve([], url).projector
    stale.heads(["t"])
    current.take(batch_of(lines[known:], offset=5))
    before = all_rows(url)
    for _ in range(2):  # With the heads that it had read, and then without.
        with pytest.raises(Unavailable, match="another projector"):
            stale.take(batch_of(lines[known:4], offset=3))
    assert all_rows(url) == before
    assert (stale.heads(["t"])["t"].seq, stale.bookmarks()[0].offset) == (6, 5)


def test_a_batch_that_fails_at_its_last_write_leaves_nothing(serve, new_database):
    url, lines = new_database(), live_table().bet({"1": 100}).void().lines
    projector = serve(lines[:2], url).projector
    before = all_rows(url)
    with closing(Database(parse_url(url))) as database:

        def rename(old, new):
            with database.writer.begin() as connection:
                connection.execute(text(f"ALTER TABLE {old} RENAME TO {new}"))

        rename("api_bookmarks", "away")
        with pytest.raises(Unavailable):
            projector.take(batch_of(lines[2:]))
        rename("away", "api_bookmarks")
    assert all_rows(url) == before
    projector.take(batch_of(lines[2:]))
    assert projector.heads(["t"])["t"].seq == len(lines)


def test_an_older_copy_is_skipped_and_a_shorter_history_is_a_fork(serve):
    projector = serve(live_table().bet({"1": 100}).void().lines).projector

    def read(table):
        intake = Intake(projector)
        intake.take(enumerate(table.lines))
        intake.finish()

    read(live_table().bet({"1": 100}))
    with pytest.raises(CannotRun, match="fork"):
        read(live_table().bet({"1": 200}))


def test_a_database_of_a_later_version_is_left_as_it_is(serve, new_database):
    serve(live_table().lines, url := new_database())
    with closing(Database(parse_url(url))) as database:
        with database.writer.begin() as connection:
            connection.execute(text("UPDATE api_format SET version = 99"))
        before = all_rows(url)
        with pytest.raises(CannotRun, match=r"version 99.*upgrade"):
            database.prepare()
    assert all_rows(url) == before


@pytest.mark.long
def test_projectors_on_postgresql_share_the_partitions_and_take_over(postgres):
    def shares(*apis):
        return sorted(sorted(api.projector.share(5)) for api in apis)

    url = postgres.new_database()
    with serving(url) as one, serving(postgres.new_database()) as apart:
        assert shares(one) == shares(apart) == [[0, 1, 2, 3, 4]]
        with serving(url) as two:
            assert shares(two) == [[]]
            assert shares(one, two) == [[0, 1, 2], [3, 4]]
        until(lambda: shares(one) == [[0, 1, 2, 3, 4]])


@pytest.mark.long
def test_a_silent_projector_loses_its_partitions_and_is_told(postgres, monkeypatch):
    url = postgres.new_database()
    with serving(url) as silent, serving(url) as other:
        with monkeypatch.context() as patch:
            patch.setattr("blackjack.api.postgres.SILENCE_SECONDS_MAX", 1)
            assert silent.projector.share(2) == {0, 1}
        until(lambda: other.projector.share(2) == {0, 1})
        with pytest.raises(Unavailable):
            silent.projector.heads(["t"])
