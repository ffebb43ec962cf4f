"""A report's tables, which the text and the page both show.

Every cell has been through `printable`. A heading that begins with > is over figures. Money has
its unit in its heading or its cell, since a table may run on to another sheet.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import starmap
from typing import NamedTuple

from blackjack.audit.heading import clock
from blackjack.common.amounts import format_amount, format_money, unit_of
from blackjack.common.wording import counted, printable, rule_changes, rule_value
from blackjack.record.period import Period
from blackjack.reports.returns.conclusions import JUDGEMENTS
from blackjack_contracts.fields import Json

RULES_ID_CHARS = 6

PLAYERS_SHOWN_MAX = 20  # So many fill a page. The CSV has all.

_CAUSES = {
    "model_play": "House edge under model play",
    "declined_doubles": "Doubles declined",
    "declined_splits": "Splits declined",
    "other_moves": "Single-game moves other than the best",
    "expiries": "Windows that expired",
    "insurance": "Insurance",
    "surrender": "Surrender",
    "rounding": "3:2 rounded down",
}
_APART = {
    "void": "Void",
    "open": "Open at the end",
    "incomplete": "Settled, but not whole in the record",
}
_REVENUE = {
    "open_at_start": "In open rounds at the start",
    "open_at_end": "In open rounds at the end",
    "refunded": "Paid back in voids",
    "staked": "Staked in settled rounds",
    "paid": "Paid in settled rounds",
    "revenue": "Gross gaming revenue",
}

_VOID = (">Round", ">Cards", ">Refunded", ">Worth", "Ordered by", "Reason")
_OPEN = (">Round", ">Cards", ">Bettors", ">Staked")


class Section(NamedTuple):
    title: str
    note: str
    headings: tuple[str, ...] = ()
    rows: Sequence[Sequence[str]] = ()
    ends_in_sum: bool = False


def section(
    title: str, note: str, heads: tuple[str, ...], rows: Iterable[Sequence[object]]
) -> Section:
    return Section(title, note, heads, [[printable(str(cell)) for cell in row] for row in rows])


def listing_note(listing: Json) -> str:
    count, listed = listing["count"], len(listing["listed"])
    if count > listed:
        return f"{count:,} in all, of which {listed:,} are listed. A higher --limit lists more."
    return "" if count else "None."


def account_sections(account: Json, report: Json, period: Period) -> Iterator[Section]:
    code = account["currency"]
    if total := account["total"]:
        yield _by_rules(account, report["rules"])
        rows = ([*_table(row), *_returns(row, code)] for row in account["by_table"])
        yield section("By table", "", ("Table", "Rules", *_return_headings(code)), rows)
        for key in report["meta_keys"]:
            yield _by_meta(account, key)
        yield _causes(total, code)
        yield _expiries_and_seeds(account)
    if any(account[name]["rounds"] for name in _APART):
        yield _apart(account)
    yield from _revenue(account["revenue"], code)
    yield _wins(account["large_wins"], code, period)


def _money_headings(code: str, *names: str) -> list[str]:
    return [f">{name}, {unit_of(code)}" for name in names]


def _amounts(row: Json, code: str, *names: str) -> list[str]:
    return [format_amount(row[name], code) for name in names]


def _table(row: Json) -> list[str]:
    return [row["table"], row["rules_id"][:RULES_ID_CHARS]]


def _return_headings(code: str) -> list[str]:
    money = _money_headings(code, "Staked", "Paid")
    return [">Rounds", *money, ">Return", ">Theory", ">Band", "Result"]


def _returns(row: Json, code: str) -> list[str]:
    return [
        f"{row['rounds']:,}",
        *_amounts(row, code, "staked", "paid"),
        f"{row['actual_percent']:.2f}%",
        f"{row['theoretical_percent']:.2f}%",
        "none" if row["band_percent"] is None else f"±{row['band_percent']:.2f}",
        JUDGEMENTS[row["judgement"]],
    ]


def _by_rules(account: Json, rules: Json) -> Section:
    code = account["currency"]
    named = [
        (f"{row['rules_id'][:RULES_ID_CHARS]} {rules[row['rules_id']]['mode']}", row)
        for row in account["by_rules"]
    ]
    if has_sum := len(named) > 1:
        named.append(("All", account["total"]))
    rows = [[name, *_returns(row, code)] for name, row in named]
    headings = ("Rules", *_return_headings(code))
    return section("By rules", "", headings, rows)._replace(ends_in_sum=has_sum)


def _by_meta(account: Json, key: str) -> Section:
    code, names = account["currency"], {"": "(none)", None: "(past --limit)"}
    rows = (
        [names.get(row["value"], row["value"]), *_returns(row, code)]
        for row in account.get("by_meta", ())
        if row["key"] == key
    )
    return section(f"By {key}", "", (key, *_return_headings(code)), rows)


def _causes(total: Json, code: str) -> Section:
    gains = {_CAUSES[cause]: gain for cause, gain in total["theoretical_gain_by_cause"].items()}
    gains["Luck"] = total["paid"] - total["staked"] - sum(gains.values())
    gains["Players' result"] = total["paid"] - total["staked"]
    rows = [
        [cause, format_amount(gain, code, signed=True), f"{100 * gain / total['staked']:+.2f}%"]
        for cause, gain in gains.items()
        if gain or cause == "Players' result"
    ]
    headings = ("Cause", f">{unit_of(code)}", ">Of stakes")
    return section("Where the result came from", "", headings, rows)._replace(ends_in_sum=True)


def _expiries_and_seeds(account: Json) -> Section:
    code = account["currency"]
    rows = (
        [
            *_table(row),
            *(f"{row[name]:,}" for name in ("decisions", "expired")),
            f"{row['expired_percent']:.1f}%",
            format_amount(-row["theoretical_gain_by_cause"]["expiries"], code),
            f"{row['unstirred_rounds']:,} of {row['rounds']:,}",
        ]
        for row in account["by_table"]
    )
    expiries = (">Decisions", ">Expired", ">Rate", *_money_headings(code, "Cost"))
    headings = ("Table", "Rules", *expiries, ">Unstirred rounds")
    return section("Expiries and client seeds", "", headings, rows)


def _apart(account: Json) -> Section:
    code = account["currency"]
    rows = [
        [words, f"{account[name]['rounds']:,}", *_amounts(account[name], code, "staked", "paid")]
        for name, words in _APART.items()
        if account[name]["rounds"]
    ]
    headings = ("Kind", ">Rounds", *_money_headings(code, "Staked", "Paid"))
    return section("Not in the return", "", headings, rows)


def _revenue(revenue: Json, code: str) -> Iterator[Section]:
    rows = [[words, *_amounts(revenue["total"], code, name)] for name, words in _REVENUE.items()]
    total = section("Gross gaming revenue", "", ("Money", f">{unit_of(code)}"), rows)
    yield total._replace(ends_in_sum=True)
    players, count = (
        revenue["by_player"]["listed"][:PLAYERS_SHOWN_MAX],
        revenue["by_player"]["count"],
    )
    cut = f"The {len(players)} largest of {count:,}, won or lost. --csv has all."
    for key, parts, note in (
        ("day", revenue["by_day"], ""),
        ("table", revenue["by_table"], ""),
        ("player", players, cut if count > len(players) else ""),
    ):
        rows = [
            [part[key], f"{part['bets']:,}", *_amounts(part, code, "staked", "paid", "revenue")]
            for part in parts
            if part["bets"]
        ]
        headings = (key.title(), ">Bets", *_money_headings(code, "Staked", "Paid", "Revenue"))
        if rows:
            yield section(f"Revenue by {key}", note, headings, rows)


def _wins(wins: Json, code: str, period: Period) -> Section:
    title, note = "Largest wins", "" if wins["count"] else "None."
    if wins["threshold"]:
        title, note = f"Wins of {format_money(wins['threshold'], code)} or more", listing_note(wins)
    rows = (
        [
            *(clock(win["time"], period), win["table"], win["round"], win["player"]),
            *_amounts(win, code, "staked", "won"),
        ]
        for win in wins["listed"]
    )
    headings = ("Time", "Table", ">Round", "Player", *_money_headings(code, "Staked", "Won"))
    return section(title, note, headings, rows)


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
