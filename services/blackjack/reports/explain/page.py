"""A round as one web page that needs nothing else, and may load nothing else.

The page holds the round once, as data. Its script checks that data and draws all from it, so
nothing that the check vouches for can be shown as something else.
"""

from base64 import b64encode
from collections.abc import Sequence
from functools import cache, partial
from hashlib import sha256
from itertools import product

from jinja2.utils import htmlsafe_json_dumps
from markupsafe import Markup, escape

from blackjack.common.amounts import decimals_of, unit_of
from blackjack.common.templates import page_part, template
from blackjack.common.wording import printable
from blackjack.notary.signed_log.entries import SLIP_LIST_MAX
from blackjack.record.period import Period
from blackjack.reports.explain.language import Language, language_for, words_of
from blackjack.reports.explain.narrator import Step
from blackjack.reports.explain.phrases import for_page, say
from blackjack.reports.explain.proof import Proof
from blackjack.reports.explain.story import Story
from blackjack_contracts.fields import Json, Move
from blackjack_contracts.game.cards import Hand
from blackjack_contracts.game.chart import chart_move
from blackjack_contracts.game.moves import may_split

_SCRIPTS = ("words", "rules", "cards", "shoe", "shuffle", "receipt", "witnesses", "table", "main")
# These steps keep the narrator's words. The script words the others from the facts that it checks.
_UNCHECKED_WORDS = {"window_opened", "window_closed", "round_ended"}
_VALUES = "A23456789T"


def round_page(
    story: Story,
    receipt: str | None = None,
    log_key: str | None = None,
    *,
    witness_keys: Sequence[str] = (),
    language: str | None = None,
) -> str:
    """`language` is a tag such as `it` or `it-IT`. An unknown language gives English."""
    keys = {"key": log_key, "witness_keys": list(dict.fromkeys(witness_keys))}
    signed = {"receipt": {"text": receipt, **keys}} if receipt and log_key else {}
    chosen = language_for(language)
    script = _script(story, chosen)
    return template(__package__, "page.html", printable=printable).render(
        story=story,
        has_witnesses=bool(witness_keys),
        language=chosen.code,
        say=partial(_markup, chosen.code),
        style=Markup(
            page_part("blackjack.reports", "base.css")
            + page_part(__package__, "page-cards.css")
            + page_part(__package__, "page.css")
        ),
        script=Markup(script),
        script_hash=b64encode(sha256(script.encode()).digest()).decode(),
        data=_data(story, chosen.code) | signed,
    )


def _markup(language: str, key: str, **values: object) -> Markup:
    """Return a sentence for the template. It is escaped, and so is each value that is no markup."""
    return escape(words_of(language)[key]).format(**values)


def _data(story: Story, language: str) -> Json:
    round_, clock = story.round, story.clock
    return {
        "v": 3,
        "table": round_.table,
        "round": round_.number,
        "round_id": round_.id,
        "mode": story.mode,
        "rules": story.proof and story.proof.rules,
        "player": story.reader.player,
        "time": f"{clock.show(round_.time)} {clock.zone}",
        "steps": [_step(step, clock, language) for step in story.steps],
        "shuffle": story.proof and _shuffle(story.proof),
        "audit": {
            "standing": story.standing,
            "says": for_page(story.judgement, language),
            "faults": [for_page(finding, language) for finding in story.findings],
        },
    }


def _step(step: Step, clock: Period, language: str) -> Json:
    is_worded = step.fact is None or step.fact["type"] in _UNCHECKED_WORDS
    parts = {
        "fact": step.fact,
        "text": is_worded and for_page(step.said, language),
        "aside": for_page(step.aside, language),
    }
    when = {"seq": step.seq, "time": clock.time_of_day(step.time), "by": step.by}
    return when | {name: part for name, part in parts.items() if part}


def _shuffle(proof: Proof) -> Json:
    """Return the shuffle's data. Only a reader without a bet is given the mix ready-made."""
    seeds: Json = {"before": proof.before, "after": proof.after}
    if not proof.client_seeds:
        seeds = {"mix": proof.mix, "lacks_client_seed": proof.lacks_client_seed}
    return {"commitment": proof.commitment, "seed": proof.seed, "decks": proof.decks} | seeds


def _script(story: Story, language: Language) -> str:
    """Return the script, with the constants that its checks rely on.

    They go here and not in the data, since a browser refuses to run a script that was edited.
    """
    facts = [step.fact for step in story.steps if step.fact]
    currencies = sorted({fact["currency"] for fact in facts if "currency" in fact})
    constants = {
        "CURRENCIES": {code: [_unit(code, language), decimals_of(code)] for code in currencies},
        "CHART": _chart(),
        "SLIP_LIST_MAX": SLIP_LIST_MAX,
        **language.constants,
    }
    lines = [f"const {name} = {htmlsafe_json_dumps(value)};" for name, value in constants.items()]
    parts = [page_part(__package__, f"page-{name}.js") for name in _SCRIPTS]
    parts = [part.replace("\nexport ", "\n") for part in parts]  # Some are the table's modules too.
    return "\n".join(['"use strict";', *lines, *parts])


def _unit(currency: str, language: Language) -> object:
    if unit_of(currency) == currency:
        return currency
    return for_page(say("page.minor_units", currency=currency), language.code)


@cache
def _chart() -> dict[str, list[Move]]:
    """Return the game's chart, by kind of hand as page-rules.js names it, and by dealer's card."""
    chart = {}
    for name, *values in product(("1", "1a"), _VALUES, _VALUES):
        hand = Hand.of(name, [value + "S" for value in values])
        kind = "pair" if may_split(hand) else "first" if hand.is_first_two_cards else "later"
        row = f"{kind} {'soft' if hand.soft else 'hard'} {hand.total}"
        chart[row] = [chart_move(hand, dealer + "S") for dealer in _VALUES]
    return chart
