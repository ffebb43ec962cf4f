"""A table's rules, for an extract that begins after its table_opened.

A round names its rules by their hash, so default rules are recognised, and a table_shown can
supply others. Failing that, the rules are read off the play: the round is still replayed, but its
stake limits, window lengths and surrender prices are taken on trust.
"""

from dataclasses import replace
from functools import cache
from typing import get_args

from blackjack.engine.config import Prices, TableConfig, config_of, full_rules
from blackjack.engine.state import Round
from blackjack_contracts import limits
from blackjack_contracts.commands import OpenTable, RuleChoices
from blackjack_contracts.fields import Json, Mode
from blackjack_contracts.game.cards import DECK, value_name


def stated_config(event: Json) -> TableConfig | None:
    """The config that an event or a mark states, if a table could have it."""
    asked = {name: event.get(name) for name in ("mode", "currency", "rules")}
    try:
        command = OpenTable.model_validate({"id": "-", "table": "-"} | asked)
    except ValueError:
        return None
    config = config_of(command.mode, command.currency, full_rules(command.mode, command.rules))
    return config if config.rules == asked["rules"] else None


def config_before(opened: Json) -> TableConfig | None:
    """Of a table that reopens, by that event's own word."""
    return stated_config(opened | {"rules": opened.get("previous_rules") or opened.get("rules")})


@cache
def _default_configs() -> dict[str, TableConfig]:
    each = [
        config_of(mode, "", full_rules(mode, RuleChoices(decks=decks)))
        for mode in get_args(Mode)
        for decks in range(limits.DECKS_MIN, limits.DECKS_MAX + 1)
    ]
    return {config.rules_id: config for config in each}


def unstated_config(rules_id: str) -> TableConfig:
    """A config whose currency is unknown (empty), and whose rules may be (empty too)."""
    widest = TableConfig("live", "", {}, rules_id, 0, 1, limits.STAKE_MAX, 0, 0, limits.PLAYERS_MAX)
    return _default_configs().get(rules_id, widest)


def is_inferred(config: TableConfig) -> bool:
    return not (config.rules and config.currency)


def infer(config: TableConfig, round_: Round | None, events: list[Json]) -> TableConfig:
    """The config, with whatever this command's events add to it."""
    answer = events[0]
    if answer["type"] == "table_opened":
        return config_before(answer) or config
    if answer["type"] == "table_shown":
        stated = stated_config(answer)
        fits = stated and stated.rules_id == config.rules_id
        if stated and fits and config.currency in ("", stated.currency):
            return stated
    if answer["type"] == "bet_placed":
        if not (config.currency or "currency" in answer):
            config = replace(config, currency=answer["command"]["currency"])
        if not config.rules and any(event["type"] == "card_dealt" for event in events):
            config = replace(config, mode="single", max_players=1)
    if config.rules or round_ is None:
        return config
    if answer["type"] == "bet_placed" and (further := answer.get("currency")):
        widest = {further: {"min_stake": 1, "max_stake": limits.STAKE_MAX}}
        config = replace(config, currencies=(config.currencies or {}) | widest)
    last = events[-1]
    if last["type"] == "window_opened":
        length = max(1, last["deadline"] - last["time"])
        if last["kind"] == "bets":
            config = replace(config, bet_ms=config.bet_ms or length)
        else:
            config = replace(config, decision_ms=config.decision_ms or length)
    return replace(config, surrender_prices=_prices_offered(round_, events))


def _prices_offered(round_: Round, events: list[Json]) -> Prices:
    totals = {name: hand.total for name, hand in round_.hands.items()}
    totals |= {event["hand"]: event["total"] for event in events if event["type"] == "card_dealt"}
    offers = events[-1]["hands"] if events[-1].get("kind") == "surrender" else {}
    return {
        str(totals.get(hand)): dict.fromkeys(map(value_name, DECK), offer.get("price"))
        for hand, offer in offers.items()
    }


def turns_on_the_rules(round_: Round | None, events: list[Json]) -> bool:
    """Whether this is an answer that moves no money, and that only the rules could explain."""
    command, kinds = events[0]["command"], [event["type"] for event in events]
    if kinds == ["command_stale"]:  # The shared quota grows with max_players.
        return (
            round_ is not None and "player" in command and command["player"] not in round_.bettors
        )
    if command["type"] in ("open_table", "set_rules"):
        return kinds == ["command_rejected"]
    if round_ is None or command.get("round_id") != round_.id:
        return False
    return command["type"] == "place_bet" and kinds == ["command_rejected"]


def needs_the_rules(round_: Round | None, events: list[Json]) -> bool:
    """Whether the rules were changed, or an empty round was replaced as only they could explain."""
    kinds = [event["type"] for event in events]
    if kinds[0] == "rules_changed":
        return True
    if round_ is None or round_.dealt or kinds[1:] != ["round_ended", "round_opened"]:
        return False
    left = len(round_.bettors) - (kinds[0] == "bet_cancelled")
    is_due = round_.bet_quota.is_spent_by_all(0) or events[0].get("reason") == "expired"
    return (
        kinds[0] in ("command_rejected", "bet_cancelled", "bet_withdrawn") and not left and is_due
    )
