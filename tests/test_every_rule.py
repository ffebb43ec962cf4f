"""Each rule is played through the audit, the receipts and the round page, in each of its games."""

import pytest

from blackjack.audit.verify import verify
from blackjack.engine.config import default_prices
from blackjack.record.rounds import read_rounds
from blackjack.reports.explain.page import round_page
from blackjack_contracts.game import croupier
from blackjack_contracts.receipts import check_receipt
from blackjack_contracts.rules import RULES, default_rules
from tests.notary.signing import KEY, signed
from tests.reports.rounds import story_of
from tests.support.browser import browser, open_page  # noqa: F401
from tests.support.records import play_record

# For each rule, a value that is not its default.
VALUES = {
    "decks": 4,
    "on_silence": "stand",
    "min_round_ms": 8000,
    "min_stake": 50,
    "max_stake": 400_000,
    "decision_ms": 9000,
    "bet_ms": 4000,
    "max_players": 3,
    "surrender_margin": 50,
    "surrender_prices": default_prices(6, 900),
    "player": "t-p0",
    "max_round_stake": 900_000,
    "currencies": {"JPY": {"min_stake": 100, "max_stake": 900}},
}
CASES = [(name, mode, VALUES[name]) for name, rule in RULES.items() for mode in rule.modes]
CASES.append(("on_silence", "single", "chart"))  # This default has play of its own to check.
every_rule = pytest.mark.parametrize(("name", "mode", "value"), CASES)


def played_under(name, mode, value):
    assert VALUES[name] != default_rules(mode).get(name)
    rules = {mode: {name: value}}
    played = play_record(7, {"t": mode}, rounds=10, silence=0.4, hasty=True, rules=rules)
    assert played.events[0]["rules"][name] == value
    if name == "on_silence":
        silent = {e["move"] for e in played.events if "move" in e and e["by"] == "expiry"}
        assert silent == ({"hit", "stand"} if value == "chart" else {"stand"})
    if name == "min_round_ms":
        assert any(event.get("reason") == "too_soon" for event in played.events)
    return played.lines


def settlements_in(lines):
    rounds = read_rounds(enumerate(lines, 1))
    found = [paid for round_ in rounds for paid in round_.of("player_settled")]
    assert len(found) >= 8
    return found


@every_rule
def test_the_audit_and_every_receipt_hold(name, mode, value, tmp_path):
    lines = played_under(name, mode, value)
    assert verify(lines).result == "pass"
    log = signed(tmp_path, lines)
    for paid in settlements_in(lines):
        checked = check_receipt(log.receipt("t", paid["round"], paid["player"]), KEY)
        assert checked.slip.settlement.payout == paid["payout"]


def test_receipts_follow_a_change_to_the_order_of_play(monkeypatch, tmp_path):
    """Here silence hits a low hand, so its player may answer a later turn of the same hand."""
    move = croupier._move

    def hit_when_low(hand, name, by):
        return move(hand, "hit" if by == "expiry" and hand.total <= 11 else name, by)

    monkeypatch.setattr(croupier, "_move", hit_when_low)
    rules = {"single": {"on_silence": "stand"}}
    played = play_record(7, {"t": "single"}, rounds=10, silence=0.4, rules=rules)
    assert any(each.get("by") == "expiry" and each.get("move") == "hit" for each in played.events)
    log = signed(tmp_path, played.lines)
    for paid in settlements_in(played.lines):
        checked = check_receipt(log.receipt("t", paid["round"], paid["player"]), KEY)
        assert checked.slip.settlement.payout == paid["payout"]


@every_rule
def test_the_round_page_verifies(name, mode, value, tmp_path, open_page):
    """A rule that changes play must be followed, and listed, in page-rules.js."""
    lines, path, page = played_under(name, mode, value), tmp_path / "round.html", None
    log = signed(tmp_path, lines)
    players = {paid["round"]: paid["player"] for paid in settlements_in(lines)}
    shapes_rounds = RULES[name].changes_play or name == "min_round_ms"
    for number, player in list(players.items())[: None if shapes_rounds else 1]:
        story = story_of(lines, "t", str(number), player)
        path.write_text(round_page(story, log.receipt("t", number, player).decode(), KEY), "utf-8")
        page = page or open_page(path)
        page.reload()
        assert page.wait_for_selector("body[data-standing]").get_attribute("data-standing") == (
            "verified"
        )
