"""A scene as lines of text: with drawn cards where there is room, or else a line for each hand."""

from itertools import groupby, zip_longest

from rich.text import Text

from blackjack.common.amounts import format_amount, format_money
from blackjack.common.terminal.cards import (
    card_style,
    cards_text,
    gain_style,
    hand_line,
    hand_name,
    outcome_text,
    total_text,
)
from blackjack.common.wording import card_name
from blackjack.playground.play.scene import Countdown, Prompt, Scene, Spot

WIDTH, HEIGHT = 80, 24  # This has room for five boxes, all split.
BOX_WIDTH_MAX = 26
CARD_WIDTH, CARD_HEIGHT = 6, 4
BAR_WIDTH = 30
HURRY_SECONDS = 3


def full_screen(scene: Scene, width: int, height: int) -> list[Text]:
    """The prompt stays at the foot, and on a small screen it is the last thing to go."""
    foot = [_news(scene), Text(scene.prompt.text, "bold"), _keys(scene.prompt)]
    foot.append(_countdown(scene.countdown))
    if width < WIDTH or height < HEIGHT:
        return [_heading(scene, min(width, WIDTH)), *hand_lines(scene), *foot]
    table = [_heading(scene, WIDTH), Text("─" * WIDTH, "dim")]
    table += [_centred(line, WIDTH) for line in _drawn(scene.dealer, scene.currency, WIDTH)[:-1]]
    table += [Text(), *_boxes(scene)]
    gap = [Text()] * (HEIGHT - len(table) - len(foot))
    return [*table, *gap, *(_centred(line, WIDTH) for line in foot)]


def transcript(scene: Scene) -> list[Text]:
    """Return the scene as plain lines, for a pipe, a dumb terminal or a screen reader."""
    time_left = f" ({scene.countdown.seconds_left} s left)" if scene.countdown else ""
    lines = [
        Text(f"{scene.title} · balance {format_money(scene.balance, scene.currency)}"),
        *hand_lines(scene),
        _news(scene),
        Text(scene.prompt.text + time_left),
        _keys(scene.prompt),
    ]
    return [line for line in lines if line]


def _heading(scene: Scene, width: int) -> Text:
    balance = Text.assemble(
        ("  play balance ", "dim"), (format_money(scene.balance, scene.currency), "bold")
    )
    title = Text(scene.title)
    title.truncate(max(1, width - balance.cell_len), overflow="ellipsis", pad=True)
    return title + balance


def _boxes(scene: Scene) -> list[Text]:
    """Draw the boxes side by side, with the halves of a split one above the other."""
    boxes = [list(halves) for _, halves in groupby(scene.hands, lambda spot: spot.name[0])]
    width = min(BOX_WIDTH_MAX, WIDTH // max(1, len(boxes)))
    columns = [
        [line for spot in box for line in _drawn(spot, scene.currency, width - 1)] for box in boxes
    ]
    rows = zip_longest(*columns, fillvalue=Text())
    return [_centred(Text().join(_centred(cell, width) for cell in row), WIDTH) for row in rows]


def _drawn(spot: Spot, currency: str, width: int) -> list[Text]:
    label = _label(spot, is_short=width < 22)
    money = _money(spot, currency)
    if money.cell_len > width:  # The sum matters more than the word.
        money = money.split(" ")[-1 if spot.gain is not None else 0]
    return [label, *_fan(spot.cards, width), money]


def hand_lines(scene: Scene) -> list[Text]:
    lines = []
    for spot in (scene.dealer, *scene.hands):
        if spot.cards:
            line = Text.assemble("▶ " if spot.is_asked else "  ", hand_line(spot.hand, 9))
            money = _money(spot, scene.currency)
            lines.append(Text.assemble(line, "  ", money) if money else line)
    return lines


def _label(spot: Spot, *, is_short: bool) -> Text:
    name = spot.name if is_short and spot.cards else hand_name(spot.name)
    label = Text()
    if spot.is_asked:
        label.append(f"▶ {name}:", "bold black on yellow")
    else:
        label.append(name + (":" if spot.cards else ""), "dim")
    return label + Text(" ") + total_text(spot.hand) if spot.cards else label


def _money(spot: Spot, currency: str) -> Text:
    if spot.gain is not None:
        return outcome_text(spot.note, spot.gain, currency)
    if not spot.stake:
        return Text(spot.note, "dim")
    return Text(f"{format_amount(spot.stake, currency)} {spot.note}".rstrip(), "yellow")


def _fan(cards: tuple[str, ...], width: int) -> list[Text]:
    """Draw cards that overlap as far as `width` needs. If they still don't fit, list them."""
    if not cards:
        edge, side = "┄" * (CARD_WIDTH - 2), "┆" + " " * (CARD_WIDTH - 2) + "┆"
        return [Text(row, "dim") for row in (f"╭{edge}╮", side, side, f"╰{edge}╯")]
    for least_shown in (4, 3, 2):
        shown = [max(least_shown, len(card_name(card))) for card in cards[:-1]]
        if sum(shown) + CARD_WIDTH <= width:
            faces = map(_face, cards, [*shown, CARD_WIDTH])
            return [Text().join(row) for row in zip(*faces, strict=True)]
    in_a_row = max(width // 4, -(-len(cards) // CARD_HEIGHT))
    return [cards_text(cards[row * in_a_row :][:in_a_row]) for row in range(CARD_HEIGHT)]


def _face(card: str, shown: int) -> list[Text]:
    rank, suit = card_name(card)[:-1], card_name(card)[-1]
    rows = ("╭────╮", f"│{rank:4}│", f"│{suit}  {suit}│", "╰────╯")
    return [Text.assemble((row[:shown], card_style(card))) for row in rows]


def _news(scene: Scene) -> Text:
    return Text(scene.news, "cyan" if scene.gain is None else gain_style(scene.gain))


def _keys(prompt: Prompt) -> Text:
    return Text("   ").join(
        Text.assemble((f"[{key}]", "bold cyan"), f" {meaning}") for key, meaning in prompt.keys
    )


def _countdown(countdown: Countdown | None) -> Text:
    if countdown is None:
        return Text()
    left = countdown.seconds_left
    full = min(BAR_WIDTH, -(-BAR_WIDTH * left // max(1, countdown.seconds)))
    colour = "red" if left <= HURRY_SECONDS else "green"
    bar = [("━" * full, colour), ("─" * (BAR_WIDTH - full), "dim")]
    return Text.assemble(*bar, (f" {left // 60}:{left % 60:02}", colour))


def _centred(line: Text, width: int) -> Text:
    line = Text() + line  # This keeps the line's own style off the padding.
    line.truncate(width, overflow="ellipsis")
    line.align("center", width)
    return line
