"""A report in words and tables, which the text and the page both show.

Every cell has been through `printable`. A heading that begins with > is over figures.
"""

from collections.abc import Iterable, Iterator, Sequence
from itertools import starmap
from typing import NamedTuple

from blackjack.common.amounts import format_amount, format_money
from blackjack.common.printable import printable
from blackjack.common.wording import counted, rule_changes, rule_value
from blackjack.reports.heading import clock
from blackjack.reports.returns.statistics import EFFECTIVE_ROUNDS_MIN
from blackjack.reports.returns.uniformity import CARDS_MIN
from blackjack_contracts.fields import Json

JUDGEMENTS = {"too_few": "too few", "inside": "inside", "outside": "outside", "alarm": "ALARM"}
METHOD = (
    "Return is all that was paid over all that was staked, in settled rounds. Theory is the exact "
    "mean for the choices that bettors really made. Luck keeps 95% of honest results inside the "
    "band, so about one row in twenty is outside it. ALARM is far beyond that: an honest record "
    f"raises one in 10,000 reports. A row worth under {EFFECTIVE_ROUNDS_MIN} rounds of equal "
    "stakes has too few to judge."
)

_CAUSES = {
    "model_play": "House edge under model play",
    "declined_doubles": "Doubles declined",
    "declined_splits": "Splits declined",
    "other_moves": "Single-game moves other than the best",
    "insurance": "Insurance",
    "surrender": "Surrender",
    "rounding": "3:2 rounded down",
}
_RETURNS = (">Rounds", ">Staked", ">Paid", ">Return", ">Theory", ">Band", "Result")
_RULES_ID_CHARS = 6


class Section(NamedTuple):
    title: str
    note: str
    headings: tuple[str, ...] = ()
    rows: Sequence[Sequence[str]] = ()
    ends_in_sum: bool = False


def _section(
    title: str, note: str, heads: tuple[str, ...], rows: Iterable[Sequence[object]]
) -> Section:
    return Section(title, note, heads, [[printable(str(cell)) for cell in row] for row in rows])


def source(report: Json) -> str:
    """Which events the report is made from. A record that stops short of the period shows here."""
    only = f", for {', '.join(report['tables'])} only" if report["tables"] else ""
    span = "no events in this period"
    if report["first_event"]:
        span = f"events from {clock(report['first_event'])} to {clock(report['last_event'])}"
    return printable(f"Made from {report['record']}{only}: {span}")


def conclusion(account: Json) -> str:
    """The currency's return in a sentence or two."""
    if (total := account["total"]) is None:
        return "No whole round with stakes was settled."
    actual, theory = total["actual_percent"], total["theoretical_percent"]
    said = f"Players got back {actual:.2f}% of their stakes, against {theory:.2f}% in theory."
    if total["judgement"] == "too_few":
        return (
            f"{said} That is too small a sample to judge: it is worth "
            f"{counted(total['effective_rounds'], 'round')} of equal stakes."
        )
    band = f"the 95% band of ±{total['band_percent']:.2f} points"
    if total["judgement"] == "alarm":
        return f"{said} That is far outside {band}, and luck does not explain it."
    if total["judgement"] == "outside":
        return f"{said} That is outside {band}, as one honest result in twenty is."
    return f"{said} That is inside {band}. A bias smaller than the band would not show."


def account_sections(account: Json, report: Json) -> Iterator[Section]:
    code = account["currency"]
    if total := account["total"]:
        yield _by_rules(account, report["rules"])
        yield _section(
            "By table",
            "",
            ("Table", "Rules", *_RETURNS),
            (
                [row["table"], row["rules_id"][:_RULES_ID_CHARS], *_returns(row, code)]
                for row in account["by_table"]
            ),
        )
        if key := report["meta_key"]:
            names = {"": "(none)", None: "(past --limit)"}
            rows = (
                [names.get(row["value"], row["value"]), *_returns(row, code)]
                for row in account.get("by_meta", ())
            )
            yield _section(f"By {key}", "", (key, *_RETURNS), rows)
        yield _causes(total, code)
    if any(account[name]["rounds"] for name in ("void", "open", "incomplete")):
        yield _apart(account)
    yield _wins(account["large_wins"], code)


def _by_rules(account: Json, rules: Json) -> Section:
    named = [
        (f"{row['rules_id'][:_RULES_ID_CHARS]} {rules[row['rules_id']]['mode']}", row)
        for row in account["by_rules"]
    ]
    if has_sum := len(named) > 1:
        named.append(("All", account["total"]))
    rows = [[name, *_returns(row, account["currency"])] for name, row in named]
    return _section("By rules", "", ("Rules", *_RETURNS), rows)._replace(ends_in_sum=has_sum)


def _returns(row: Json, code: str) -> list[str]:
    return [
        f"{row['rounds']:,}",
        format_amount(row["staked"], code),
        format_amount(row["paid"], code),
        f"{row['actual_percent']:.2f}%",
        f"{row['theoretical_percent']:.2f}%",
        "none" if row["band_percent"] is None else f"±{row['band_percent']:.2f}",
        JUDGEMENTS[row["judgement"]],
    ]


def _causes(total: Json, code: str) -> Section:
    gains = {_CAUSES[cause]: gain for cause, gain in total["theoretical_gain_by_cause"].items()}
    gains["Luck"] = total["paid"] - total["staked"] - sum(gains.values())
    gains["Players' result"] = total["paid"] - total["staked"]
    rows = [
        [cause, format_amount(gain, code, signed=True), f"{100 * gain / total['staked']:+.2f}%"]
        for cause, gain in gains.items()
        if gain or cause == "Players' result"
    ]
    headings = ("Cause", f">{code}", ">Of stakes")
    return _section("Where the result came from", "", headings, rows)._replace(ends_in_sum=True)


def _apart(account: Json) -> Section:
    kinds = {
        "void": "Void",
        "open": "Open at the end",
        "incomplete": "Settled, but not whole in the record",
    }
    rows = [
        [words, f"{account[name]['rounds']:,}"]
        + [format_amount(account[name][sum_], account["currency"]) for sum_ in ("staked", "paid")]
        for name, words in kinds.items()
        if account[name]["rounds"]
    ]
    return _section("Not in the return", "", ("Kind", ">Rounds", ">Staked", ">Paid"), rows)


def _wins(wins: Json, code: str) -> Section:
    title, note = "Largest wins", "" if wins["count"] else "None."
    if wins["threshold"]:
        title, note = f"Wins of {format_money(wins['threshold'], code)} or more", _count(wins)
    rows = (
        [*_place(win), win["player"], *(format_amount(win[n], code) for n in ("staked", "won"))]
        for win in wins["listed"]
    )
    return _section(title, note, ("Time", "Table", ">Round", "Player", ">Staked", ">Won"), rows)


def incident_sections(report: Json) -> Iterator[Section]:
    for name, title, headings, row in (
        ("voids", "Voids", (">Round", ">Cards", ">Refunded", "Ordered by", "Reason"), _void),
        ("open_rounds", "Money in open rounds", (">Round", ">Cards", ">Bettors", ">Staked"), _open),
        ("rule_changes", "Rule changes", ("New rules", "Ordered by", "Changes"), _change),
        ("halts", "Halts", (">Round", "Reason", "Ended"), _halt),
    ):
        listing = report[name]
        rows = map(row, listing["listed"])
        yield _section(title, _count(listing), ("Time", "Table", *headings), rows)
    if report["rules"]:
        heads = ("Rules", "Game", ">Decks", ">House edge", "Settings")
        yield _section("Rules in use", "", heads, starmap(_in_use, report["rules"].items()))


def _count(listing: Json) -> str:
    count, listed = listing["count"], len(listing["listed"])
    if count > listed:
        return f"{count:,} in all, of which {listed:,} are listed. A higher --limit lists more."
    return "" if count else "None."


def _place(entry: Json) -> list[object]:
    return [clock(entry["time"]), entry["table"], entry["round"] or ""]


def _orderer(entry: Json) -> str:
    if entry["command"] is None:
        return "(the service)"
    return str(entry["ordered_by"] or "(not named)")


def _void(void: Json) -> list[object]:
    reason = ("closing: " if void["command"] == "close_table" else "") + (void["reason"] or "")
    reason += "" if void["seed_revealed"] else " (no seed)"
    refunded = format_money(void["refunded"], void["currency"])
    return [*_place(void), void["cards_dealt"], refunded, _orderer(void), reason]


def _open(round_: Json) -> list[object]:
    staked = format_money(round_["staked"], round_["currency"])
    return [*_place(round_), round_["cards_dealt"], round_["bettors"], staked]


def _change(change: Json) -> list[object]:
    sides = ({rule: c[side] for rule, c in change["changes"].items()} for side in ("from", "to"))
    said = rule_changes(*sides)
    rules = change["rules_id"][:_RULES_ID_CHARS]
    return [clock(change["time"]), change["table"], rules, _orderer(change), ", ".join(said)]


def _halt(halt: Json) -> list[object]:
    ended = "still halted"
    if end := halt["ended"]:
        ended = f"{clock(end['time'])}, {end['command'] or 'ended'} by {_orderer(end)}"
    return [*_place(halt), halt["reason"], ended]


def _in_use(rules_id: str, config: Json) -> list[object]:
    rules, edge = config["rules"], f"{config['house_edge_percent']:.4f}%"
    others = [rule for rule in rules if rule not in ("decks", "surrender_prices")]
    said = [f"{rule} {rule_value(rules[rule])}" for rule in others]
    return [rules_id[:_RULES_ID_CHARS], config["mode"], rules["decks"], edge, ", ".join(said)]


def cards_conclusion(cards: Json) -> str:
    dealt = counted(cards["dealt"], "card")
    if cards["judgement"] == "too_few":
        return f"{dealt}: too few to judge. The test needs {CARDS_MIN}."
    verdict = {
        "inside": "That is as even as chance deals them.",
        "outside": "That is uneven, as one honest result in twenty is.",
        "alarm": "ALARM: that is far more uneven than luck explains.",
    }[cards["judgement"]]
    return (
        f"{dealt}: chi-squared is {cards['chi_squared']:.1f} with {cards['degrees_of_freedom']} "
        f"degrees of freedom, p = {cards['p_value']:.3g}. {verdict}"
    )
