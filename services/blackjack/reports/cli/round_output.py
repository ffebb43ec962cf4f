"""A round's story, for the terminal."""

from collections.abc import Iterator
from textwrap import wrap

import click

from blackjack.common.amounts import format_money
from blackjack.common.terminal.cards import cards_text, result_text
from blackjack.common.wording import counted, printable
from blackjack.reports.explain.payouts import Payout
from blackjack.reports.explain.proof import NO_CLIENT_SEED, Proof
from blackjack.reports.explain.story import Story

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
    if (player := story.reader.player) is not None:
        yield f"Prepared for {printable(player)}"
        yield from (_heading(f"Result: {_net(paid)}") for paid in story.payouts)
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
    times = [story.clock.time_of_day(step.time, milliseconds=True) for step in story.steps]
    time_width = max(map(len, times), default=0)
    indent = digits + time_width + 14
    yield _heading(f"{'seq':>{digits}}  {'time':{time_width}}  {'by':8}  what happened")
    for step, time in zip(story.steps, times, strict=True):
        when = click.style(f"{step.seq:>{digits}}  {time:{time_width}}", dim=True)
        text = f"{step.text} ({step.aside})" if step.aside else step.text
        by = click.style(f"{step.by:8}", _BY_COLOURS.get(step.by))
        rows = wrap(text, max(30, width - indent), break_long_words=False, break_on_hyphens=False)
        yield f"{when}  {by}  " + ("\n" + " " * indent).join(rows)


def _money(story: Story) -> Iterator[str]:
    for paid in story.payouts:
        yield ""
        player = _heading(printable(paid.player))
        yield f"{player} {result_text(paid.staked, paid.payout, paid.currency)}"
        for line in paid.lines:
            yield f"  {line.kind} on hand {line.hand}, {line.outcome}: {line.why}"
            yield f"    {line.working}  {click.style(f'(ref {printable(line.ref)})', dim=True)}"


def _net(paid: Payout) -> str:
    return format_money(paid.payout - paid.staked, paid.currency, signed=True)


def _proof(proof: Proof) -> Iterator[str]:
    yield ""
    yield _heading("The shuffle")
    yield f"  commitment  {proof.commitment}"
    yield f"  seed        {proof.seed or 'not in the record'}"
    if proof.seed:
        yield f"  its SHA-256 {_checked(proof.keeps_commitment)} the commitment"
    for player, seed in proof.client_seeds.items():
        yield f'  client seed "{printable(seed)}" ({printable(player)})'
    if others := len(proof.before) + len(proof.after):
        yield f"              and {counted(others, 'other')}, by hash, on the page (--html)"
    yield f"  mix         {proof.mix}"
    dealt = [card for _, card in proof.dealt]
    yield f"  dealt       {cards_text(dealt) or 'no cards'}"
    if proof.shuffled:
        yield f"  recomputed  {cards_text(proof.shuffled)}"
        yield f"  The shuffle of {proof.decks} decks {_checked(proof.shuffled == dealt)} the deal."
    if proof.lacks_client_seed:
        yield f"  {click.style(NO_CLIENT_SEED, 'yellow')}"


def _checked(holds: bool) -> str:
    return click.style("matches", "green") if holds else click.style("DOES NOT MATCH", "red")
