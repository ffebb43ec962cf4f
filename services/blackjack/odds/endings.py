"""Where model play leads: the hands on which a deal ends, with their chances."""

from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from blackjack.odds.hands import Holding, Play

Chances = dict[Holding, float]


class Branch(NamedTuple):
    """Deals that put the same stakes on the table."""

    deals: Chances
    endings: Chances  # Busts left out. After a split, those of one half.
    hands: int = 1
    stake: int = 1


def branches(play: Play) -> Iterator[Branch]:
    plain: Chances = {}
    for chance, deal in play.deals():
        move = play.move(deal)
        if move == "split":
            yield Branch({deal: chance}, _played_out(play, _drawn(play, {deal.half: chance})), 2)
        elif move == "double":
            yield Branch({deal: chance}, _drawn(play, {deal: chance}), stake=2)
        else:
            plain[deal] = chance
    yield Branch(plain, _played_out(play, plain))


def _played_out(play: Play, in_play: Chances) -> Chances:
    standing: Chances = {}
    while in_play:
        hitting: Chances = {}
        for holding, chance in in_play.items():
            (hitting if play.move(holding) == "hit" else standing)[holding] = chance
        in_play = _drawn(play, hitting)
    return standing


def _drawn(play: Play, holdings: Chances) -> Chances:
    drawn: Chances = defaultdict(float)
    for holding, chance in holdings.items():
        for draw_chance, made in play.draws(holding):
            drawn[made] += chance * draw_chance
    return drawn
