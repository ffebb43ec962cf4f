"""What a report finds, in sentences."""

from blackjack.audit.heading import clock
from blackjack.common.amounts import format_money
from blackjack.common.wording import counted, printable
from blackjack.record.period import Period
from blackjack.reports.returns.statistics import EFFECTIVE_ROUNDS_MIN
from blackjack.reports.returns.uniformity import CARDS_MIN
from blackjack_contracts.fields import Json

JUDGEMENTS = {"too_few": "too few", "inside": "inside", "outside": "outside", "alarm": "ALARM"}
METHOD = (
    "Return is all that was paid over all that was staked, in settled rounds. Theory is the exact "
    "mean for the choices that bettors really made, and for the windows that expired. Luck keeps "
    "95% of honest results inside the band, so about one row in twenty is outside it. ALARM is far "
    "beyond that: an honest record raises one in 10,000 reports. A row worth under "
    f"{EFFECTIVE_ROUNDS_MIN} rounds of equal stakes has no band. An exact bound judges its hands, "
    "and finds only a gross bias."
)


def source(report: Json, period: Period) -> str:
    """Say which events the report is made from, which shows if the record stops short."""
    only = f", for {', '.join(report['tables'])} only" if report["tables"] else ""
    span = "no events in this period"
    if report["first_event"]:
        first, last = (clock(report[name], period) for name in ("first_event", "last_event"))
        span = f"events from {first} to {last}"
    return printable(f"Made from {report['record']}{only}: {span}")


def of_account(account: Json) -> list[tuple[str, str]]:
    """Return a currency's paragraphs, each with its judgement, or with "" if it is no test."""
    total, code = account["total"], account["currency"]
    said = [(of_return(total), total["judgement"] if total else "")]
    if total and (cost := -total["theoretical_gain_by_cause"]["expiries"]):
        said.append((_of_expiries(total, cost, code), ""))
    if total and total["unstirred_rounds"]:
        said.append((_of_seeds(total), ""))
    if account["void"]["rounds"]:
        said.append((_of_voids(account["void"], code), account["void"]["judgement"]))
    return said


def of_return(total: Json | None) -> str:
    if total is None:
        return "No whole round with stakes was settled."
    actual, theory = total["actual_percent"], total["theoretical_percent"]
    said = f"Players got back {actual:.2f}% of their stakes, against {theory:.2f}% in theory."
    if total["band_percent"] is None:
        return f"{said} {_of_few(total)}"
    band = f"the 95% band of ±{total['band_percent']:.2f} points"
    if total["judgement"] == "alarm":
        return f"{said} That is far outside {band}, and luck does not explain it."
    if total["judgement"] == "outside":
        return f"{said} That is outside {band}, as one honest result in twenty is."
    return f"{said} That is inside {band}. A bias smaller than the band would not show."


def _of_few(total: Json) -> str:
    if total["judgement"] == "too_few":
        return (
            f"That is too small a sample for a band: it is worth "
            f"{counted(total['effective_rounds'], 'round')} of equal stakes. An exact bound finds "
            "no gross bias."
        )
    chance = f"the chance of hands so one-sided is at most {total['chance_at_most']:.2g}"
    verdict = "Luck does not explain it." if total["judgement"] == "alarm" else "Luck may do that."
    return f"The sample is small, but by an exact bound {chance}. {verdict}"


def _of_expiries(total: Json, cost: int, code: str) -> str:
    return (
        f"Time ran out on {total['expired']:,} of {counted(total['decisions'], 'decision')} "
        f"({total['expired_percent']:.1f}%). That {'cost' if cost > 0 else 'saved'} the players "
        f"{format_money(abs(cost), code)} in theory, which is "
        f"{100 * abs(cost) / total['staked']:.2f} points of their return."
    )


def _of_seeds(total: Json) -> str:
    return (
        f"No bettor gave a client seed in {total['unstirred_rounds']:,} of "
        f"{counted(total['rounds'], 'round')}, so the house alone could have chosen those "
        "cards."
    )


def _of_voids(void: Json, code: str) -> str:
    worth = format_money(void["worth"], code, signed=True)
    said = f"{counted(void['rounds'], 'void')} called off play worth {worth} to the players."
    if void["unvalued"]:
        said += f" That leaves out {void['unvalued']:,} of which the record has too little."
    side = "good" if void["standard_errors_apart"] > 0 else "bad"
    verdict = {
        "too_few": "Too few came after the deal to show if they were picked.",
        "inside": "They fell on good and bad cards alike.",
        "outside": f"They lean to {side} cards, as one honest result in twenty does.",
        "alarm": f"ALARM: they fell on {side} cards far more than luck explains.",
    }[void["judgement"]]
    return f"{said} {verdict}" if void["dealt"] else said


def of_cards(cards: Json) -> str:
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
