"""Histories, single rounds and their proofs."""

import json
from hashlib import sha256

import pytest

from blackjack.api import evidence
from blackjack.api.evidence import LogAddress
from blackjack.audit.verify import verify
from blackjack.notary.signed_log.reader import cosigned_name
from blackjack_contracts.game.shoe import ShuffledShoe
from blackjack_contracts.receipts.check import check_receipt
from tests.notary.signing import signed
from tests.support.modern_crowd import ModernCrowd
from tests.support.records import play_record
from tests.support.story import live_table
from tests.support.tools import DATA
from tests.support.witnesses import Cosigner


@pytest.fixture(scope="module")
def played():
    return play_record(5, rounds=8, kind=ModernCrowd, mischief=0.2, silence=0.1)


def newest_first(events, kind):
    chosen = [event for event in events if event["type"] == kind]
    return sorted(chosen, key=lambda each: (each["time"], each["table"], each["round"]))[::-1]


def only(rows, *names):
    return [[row[name] for name in names] for row in rows]


def test_a_history_has_each_settlement_once_and_the_newest_first(serve, played):
    api, names = serve(played.lines), ("round_id", "time", "currency", "staked", "payout")
    for player in ("roma-p0", "roma-p2", "solo-p0"):
        own = [e for e in newest_first(played.events, "player_settled") if e["player"] == player]
        assert len(own) > 2
        assert only(api.every("rounds", player=player, limit=2), *names) == only(own, *names)
        at_table = api.every("rounds", player=player, table=player[:4], limit=2)
        assert only(at_table, *names) == only(own, *names)
    assert api.every("rounds", player="roma-p0", table="solo") == []


def test_pages_lose_and_repeat_nothing_though_rounds_share_a_time_and_more_arrive(serve):
    table = live_table()
    for _ in range(5):
        table.bet({"1": 100}).void()
    api = serve(table.lines)
    for wanted in ({}, {"table": "t"}, {"player": "p"}):
        ended = len(table.of("round_ended"))
        first = api.get("/v1/rounds", limit=3, **wanted)
        api.take(table.bet({"1": 100}).void().lines)
        second = api.get(first["next"])
        numbers = [each["round"] for each in first["rounds"] + second["rounds"]]
        assert numbers == list(range(ended, 0, -1))[:6]


@pytest.mark.parametrize("name", ["golden-v1.jsonl", "golden-0.2.0.jsonl"])
def test_every_round_of_a_released_record_is_listed_and_its_extract_verifies(serve, name):
    lines = (DATA / name).read_bytes().splitlines()
    api, ended = serve(lines), newest_first(map(json.loads, lines), "round_ended")
    assert only(api.every("rounds", limit=7), "round_id") == only(ended, "round_id")
    for event in ended:
        extract = api.ask(f"/v1/rounds/{event['round_id']}/events").content.splitlines()
        verdict = verify(extract)
        assert set(extract[1:]) <= set(lines)
        assert verdict.findings == []
        assert verdict.counts.settled + verdict.counts.void + verdict.counts.seedless == 1


def test_a_live_player_can_deal_the_round_again_from_its_answer_alone(serve, played):
    api, checked = serve(played.lines), 0
    for listed in api.every("rounds", player="roma-p1"):
        round_ = api.get(f"/v1/rounds/{listed['round_id']}", player="roma-p1")
        proof, own = round_["shuffle"], sha256(round_["bet"]["client_seed"].encode()).hexdigest()
        seed, hashes = bytes.fromhex(proof["seed"]), proof["client_seed_hashes"]
        shoe = ShuffledShoe(seed, sha256(bytes.fromhex("".join(hashes))).digest(), proof["decks"])
        on_the_table = [
            c for h in (round_["dealer"], *round_["hands"].values()) for c in h["cards"]
        ]
        assert sha256(seed).hexdigest() == round_["commitment"] and own in hashes
        assert [shoe[index] for index in range(len(on_the_table))] == proof["cards"]
        assert sorted(on_the_table) == sorted(proof["cards"])
        public = api.get(f"/v1/rounds/{listed['round_id']}")
        assert public["shuffle"] == proof | {"client_seed_hashes": None}
        checked += len(hashes) > 1 and bool(on_the_table)
    assert checked > 1


def test_a_receipt_comes_once_the_round_is_signed_and_the_page_holds_it(serve, tmp_path):
    table = live_table().bet({"1": 100}).expire()
    while not table.of("round_ended"):
        table.expire()
    first, log = table.of("round_ended")[0]["round_id"], signed(tmp_path, table.lines)
    unsigned = table.round_id
    api = serve(table.bet({"1": 100}).void().lines, log=LogAddress(str(log.log), log.key))

    def status(round_id, part="receipt", player="p"):
        return api.ask(f"/v1/rounds/{round_id}/{part}", player=player).status_code

    assert check_receipt(api.get(f"/v1/rounds/{first}/receipt", player="p"), log.key)
    key_hash = log.key.split("+")[1]
    assert key_hash in api.get(f"/v1/rounds/{first}/page", player="p")
    assert [status(unsigned), status(table.round_id), status(unsigned, "page")] == [409, 409, 200]
    assert [status(first, player="q"), status(first, player=None)] == [404, 400]
    (log.log / "checkpoint").unlink()
    assert [status(first), status(first, "page")] == [503, 200]


def test_without_a_log_or_past_the_limit_the_refusal_says_why(serve, monkeypatch):
    table = live_table().bet({"1": 100})
    api, path = serve(table.lines), f"/v1/rounds/{table.round_id}"
    assert "--log" in api.ask(f"{path}/receipt", player="p").json()["detail"]
    monkeypatch.setattr(evidence, "ROUND_EVENTS_MAX", 2)
    assert "over 2 events" in api.ask(f"{path}/page").json()["detail"]


def test_with_a_witness_key_a_receipt_comes_only_once_that_witness_has_cosigned(serve, tmp_path):
    table, witness = live_table().bet({"1": 100}).void(), Cosigner()
    log = signed(tmp_path, table.lines)
    api = serve(table.lines, log=LogAddress(str(log.log), log.key, (witness.key,)))
    path = f"/v1/rounds/{table.of('round_ended')[0]['round_id']}"
    assert api.ask(f"{path}/receipt", player="p").status_code == 409
    assert "a witness has not signed" in api.get(f"{path}/page", player="p")
    witness.cosign(log.checkpoint)
    assert check_receipt(api.get(f"{path}/receipt", player="p"), log.key, witness.key).cosignatures
    assert witness.key in api.get(f"{path}/page", player="p")
    (kept := log.log / cosigned_name(witness.verifier)).parent.mkdir()
    kept.write_bytes(log.checkpoint.read_bytes())
    log.sign(table.bet({"1": 100}).void().lines)  # The log grows while the witness is down.
    assert witness.name not in log.checkpoint.read_text()
    assert check_receipt(api.get(f"{path}/receipt", player="p"), log.key, witness.key).cosignatures
    witness.cosign(log.checkpoint, claims=5)
    refused = api.ask(f"{path}/receipt", player="p")
    assert refused.status_code == 503 and "is false" in refused.text
