"""A round's story, for the terminal."""

from collections.abc import Iterator
from textwrap import wrap

import click

from blackjack.common.amounts import format_money
from blackjack.common.printable import printable
from blackjack.common.wording import card_name
from blackjack.reports.explain.story import Proof, Story

_BY_COLOURS = {
    "player": "cyan",
    "chart": "green",
    "rule": "green",
    "expiry": "yellow",
    "operator": "yellow",
}
_STANDINGS = {
    "verified": ("VERIFIED", "green"),
    "unproved": ("NOT FULLY PROVED", "yellow"),
    "faulty": ("FAULT", "red"),
}


def story_lines(story: Story, width: int) -> Iterator[str]:
    round_, clock = story.round, story.clock
    yield _heading(f"Round {round_.number} at {printable(round_.table)}")
    game = f"{story.mode} game, " if story.mode else ""
    yield f"{game}{clock.show(round_.time)} {clock.zone}, round id {printable(round_.id)}"
    if story.player is not None:
        yield f"Prepared for {printable(story.player)}"
    yield ""
    yield from _steps(story, width)
    yield from _money(story)
    if story.proof:
        yield from _proof(story.proof)
    yield ""
    for finding in story.findings:
        yield f"{click.style('FAULT', 'red', bold=True)} {finding}"
    word, colour = _STANDINGS[story.standing]
    yield f"{click.style(word, colour, bold=True)}: {story.judgement}"


def _heading(text: str) -> str:
    return click.style(text, bold=True)


def _steps(story: Story, width: int) -> Iterator[str]:
    digits = max([3, *(len(str(step.seq)) for step in story.steps)])
    indent = digits + 26
    yield _heading(f"{'seq':>{digits}}  {'time':12}  {'by':8}  what happened")
    for step in story.steps:
        when = click.style(f"{step.seq:>{digits}}  {story.clock.iso(step.time)[11:23]}", dim=True)
        by = click.style(f"{step.by:8}", _BY_COLOURS.get(step.by))
        rows = wrap(
            step.text, max(30, width - indent), break_long_words=False, break_on_hyphens=False
        )
        yield f"{when}  {by}  " + ("\n" + " " * indent).join(rows)


def _money(story: Story) -> Iterator[str]:
    for paid in story.payouts:
        staked, payout = (format_money(n, paid.currency) for n in (paid.staked, paid.payout))
        net = format_money(paid.payout - paid.staked, paid.currency, signed=True)
        yield ""
        yield f"{_heading(printable(paid.player))} staked {staked} and was paid {payout}: {net}"
        for line in paid.lines:
            yield f"  {line.kind} on hand {line.hand}, {line.outcome}: {line.why}"
            yield f"    {line.working}  {click.style(f'(ref {printable(line.ref)})', dim=True)}"


def _proof(proof: Proof) -> Iterator[str]:
    yield ""
    yield _heading("The shuffle")
    yield f"  commitment  {proof.commitment}"
    yield f"  seed        {proof.seed or 'not in the record'}"
    if proof.seed_hash:
        yield f"  its SHA-256 {_checked(proof.seed_hash == proof.commitment)} the commitment"
    for stir in proof.stirs:
        if stir.player is None:
            yield f"  seed's hash {stir.digest} (another bettor)"
        else:
            yield f'  client seed "{printable(stir.client_seed or "")}" ({printable(stir.player)})'
    yield f"  mix         {proof.mix}"
    dealt = [card for _, card in proof.dealt]
    yield f"  dealt       {' '.join(map(card_name, dealt)) or 'no cards'}"
    if proof.shuffled:
        yield f"  recomputed  {' '.join(map(card_name, proof.shuffled))}"
        yield f"  The shuffle of {proof.decks} decks {_checked(proof.shuffled == dealt)} the deal."


def _checked(holds: bool) -> str:
    return click.style("matches", "green") if holds else click.style("DOES NOT MATCH", "red")
