"""A record, signed in this process."""

from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path

from blackjack.follower.intake import Delivery, Intake
from blackjack.log.search import Wanted, find_round
from blackjack.transparency.reader import SignedLog
from blackjack.transparency.receipts import make_receipt
from blackjack_notary.key import load_signing_key
from blackjack_notary.notary import Notary

# The key whose seed is 000102…1f.
SECRET = "PRIVATE+KEY+casino.example/log+ed87aef1+AQABAgMEBQYHCAkKCwwNDg8QERITFBUWFxgZGhscHR4f"
KEY = "casino.example/log+ed87aef1+AQOhB7/zzhC+HXDdGOdLwJln5NYwm6UNXx3chmQSVTG4"


@dataclass
class Signed:
    folder: Path
    lines: list = ()
    key = KEY

    def __post_init__(self):
        self.log, self.key_file = self.folder / "log", self.folder / "notary.key"
        self.state, self.checkpoint = self.folder / "notary.key.state", self.log / "checkpoint"
        self.flags = ["--log", self.log, "--log-key", KEY]
        self.folder.mkdir(parents=True, exist_ok=True)
        self.key_file.write_text(SECRET + "\n")

    @contextmanager
    def notary(self, published=None):
        key = load_signing_key(self.key_file)
        with closing(Notary(key, self.log, self.state, published)) as notary:
            yield notary

    def sign(self, lines):
        """One run of the notary."""
        with self.notary() as notary:
            feed(notary, lines)
            notary.finish()
        self.lines = lines
        return self

    def entries(self):
        return list(SignedLog(str(self.log)).entries())

    def receipt(self, table, round_, player):
        found = find_round(enumerate(self.lines, 1), Wanted(table, str(round_), player))
        return make_receipt(found.extract(), player, SignedLog(str(self.log)))


def feed(notary, lines):
    Intake(notary).take(Delivery(line, number) for number, line in enumerate(lines, 1))


def signed(folder, lines):
    return Signed(folder).sign(lines)
