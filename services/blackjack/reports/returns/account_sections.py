"""One currency's tables: its return, its revenue, and its wins."""

from collections.abc import Iterator

from blackjack.audit.heading import clock
from blackjack.common.amounts import format_amount, format_money, unit_of
from blackjack.record.period import Period
from blackjack.reports.returns.conclusions import JUDGEMENTS
from blackjack.reports.returns.sections import RULES_ID_CHARS, Section, listing_note, section
from blackjack_contracts.fields import Json

PLAYERS_SHOWN_MAX = 20  # A page of them. The CSV has all.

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
