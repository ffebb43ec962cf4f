"""A round as one web page that needs nothing else, and may load nothing else."""

from base64 import b64encode
from hashlib import sha256

from markupsafe import Markup

from blackjack.common.amounts import format_money
from blackjack.common.printable import printable
from blackjack.common.templates import page_part, template
from blackjack.reports.explain.story import Story

_SCRIPTS = ("page-table.js", "page-proof.js")


def round_page(story: Story) -> str:
    script = "\n".join(page_part(__package__, name) for name in _SCRIPTS)
    return template(__package__, "page.html", printable=printable, money=format_money).render(
        story=story,
        style=Markup(page_part(__package__, "page.css")),
        script=Markup(script),
        script_hash=b64encode(sha256(script.encode()).digest()).decode(),
        data=_data(story),
    )


def _data(story: Story) -> dict[str, object]:
    """What the scripts need. The browser is given no result, only what it is computed from."""
    data: dict[str, object] = {"v": 1, "steps": [step.drawn for step in story.steps]}
    if (proof := story.proof) and proof.seed:
        stirs = [
            {"digest": stir.digest} if stir.client_seed is None else {"text": stir.client_seed}
            for stir in proof.stirs
        ]
        data["proof"] = {"commitment": proof.commitment, "decks": proof.decks, "stirs": stirs}
        data["dealt"] = proof.dealt
    return data
