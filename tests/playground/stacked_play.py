"""`blackjack play` on a stacked shoe. The first argument is the cards, and the rest are its own."""

import sys

from blackjack.main import main
from blackjack.playground.play import session
from tests.support.story import Stacked

cards, sys.argv[1] = sys.argv[1], "play"
session.Keyring = lambda _: Stacked(cards)
main()
