"""Tables whose shoe is spelt out in the first bet's client_seed, in process or as a service."""

import sys

from blackjack.main import main
from blackjack.serve.runtime.keys import Keyring
from tests.support.story import KEY, Stacked

LAUNCHER = [sys.executable, "-m", "tests.support.scripted"]


class Scripted(Keyring):
    def __init__(self):
        super().__init__(KEY)

    def shoe(self, round_, decks):
        script = next((bettor.client_seed for bettor in round_.bettors.values()), "")
        return Stacked(script + " T" * 30).cards


if __name__ == "__main__":
    Keyring.shoe = Scripted.shoe
    main()
