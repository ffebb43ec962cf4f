"""The tables of what is listed one by one: voids, open rounds, rule changes and halts."""

from collections.abc import Callable, Iterator
from itertools import starmap

from blackjack.audit.heading import clock
from blackjack.common.amounts import format_money
from blackjack.common.wording import counted, rule_changes, rule_value
from blackjack.record.period import Period
from blackjack.reports.returns.sections import RULES_ID_CHARS, Section, listing_note, section
from blackjack_contracts.fields import Json

_VOID = (">Round", ">Cards", ">Refunded", ">Worth", "Ordered by", "Reason")
_OPEN = (">Round", ">Cards", ">Bettors", ">Staked")


def incident_sections(report: Json, period: Period) -> Iterator[Section]:
    def listed(
        name: str, title: str, headings: tuple[str, ...], cells: Callable[[Json], list[object]]
    ) -> Section:
        entries = report[name]["listed"]
        rows = ([clock(each["time"], period), each["table"], *cells(each)] for each in entries)
        return section(title, listing_note(report[name]), ("Time", "Table", *headings), rows)

    voids = listed("voids", "Voids", _VOID, _void)
    if empty := report["empty_rounds"]:
        note = f"{voids.note} Not counted: {counted(empty, 'round')} that ended with no bet."
        voids = voids._replace(note=note.strip())
    yield voids
    if period.start is not None:
        yield listed("open_rounds_at_start", "Money in open rounds at the start", _OPEN, _open)
    yield listed("open_rounds", "Money in open rounds at the end", _OPEN, _open)
    yield listed("rule_changes", "Rule changes", ("New rules", "Ordered by", "Changes"), _change)
    yield listed("halts", "Halts", (">Round", "Reason", "Ended"), lambda each: _halt(each, period))
    if report["rules"]:
        heads = ("Rules", "Game", ">Decks", ">House edge", "Settings")
        yield section("Rules in use", "", heads, starmap(_in_use, report["rules"].items()))


def _orderer(entry: Json) -> str:
    if entry["command"] is None:
        return "(the service)"
    return str(entry["ordered_by"] or "(not named)")


def _void(void: Json) -> list[object]:
    reason = ("closing: " if void["command"] == "close_table" else "") + (void["reason"] or "")
    reason += "" if void["seed_revealed"] else " (no seed)"
    refunded = format_money(void["refunded"], void["currency"])
    worth = "unknown"
    if void["worth"] is not None:
        worth = format_money(void["worth"], void["currency"], signed=True)
    return [void["round"], void["cards_dealt"], refunded, worth, _orderer(void), reason]


def _open(round_: Json) -> list[object]:
    staked = format_money(round_["staked"], round_["currency"])
    return [round_["round"], round_["cards_dealt"], round_["bettors"], staked]


def _change(change: Json) -> list[object]:
    sides = ({rule: c[side] for rule, c in change["changes"].items()} for side in ("from", "to"))
    said = rule_changes(*sides)
    rules = change["rules_id"][:RULES_ID_CHARS]
    return [rules, _orderer(change), ", ".join(said)]


def _halt(halt: Json, period: Period) -> list[object]:
    ended = "still halted"
    if end := halt["ended"]:
        ended = f"{clock(end['time'], period)}, {end['command'] or 'ended'} by {_orderer(end)}"
    return [halt["round"] or "", halt["reason"], ended]


def _in_use(rules_id: str, config: Json) -> list[object]:
    rules, edge = config["rules"], f"{config['house_edge_percent']:.4f}%"
    others = [rule for rule in rules if rule not in ("decks", "surrender_prices")]
    said = [f"{rule} {rule_value(rules[rule])}" for rule in others]
    return [rules_id[:RULES_ID_CHARS], config["mode"], rules["decks"], edge, ", ".join(said)]
