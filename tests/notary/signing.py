"""A record, signed in this process."""

import json
from contextlib import closing, contextmanager
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from blackjack.notary.folder import LogFolder
from blackjack.notary.key import SigningKey, load_signing_key
from blackjack.notary.notary import Notary
from blackjack.notary.signed_log.reader import SignedLog
from blackjack.notary.signed_log.receipts import make_receipt
from blackjack.record.follower.intake import Intake
from blackjack.record.search import Wanted, find_round
from blackjack_contracts.receipts.notes import Checkpoint
from blackjack_contracts.receipts.receipt import Receipt
from blackjack_contracts.receipts.text import to_base64
from blackjack_contracts.receipts.tree import leaf_hash
from tests.support.forger import canonical
from tests.support.modern_crowd import ModernCrowd
from tests.support.records import play_record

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
    def notary(self, published=None, witnesses=()):
        key = load_signing_key(self.key_file)
        with closing(Notary(key, self.log, self.state, published, witnesses)) as notary:
            yield notary

    def sign(self, lines, witnesses=()):
        """One run of the notary."""
        with self.notary(witnesses=witnesses) as notary:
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
    Intake(notary).take(enumerate(lines, 1))


def signed(folder, lines):
    return Signed(folder).sign(lines)


def log_of(folder, *batches):
    """A log of any entries, with a checkpoint after each batch. Returns those checkpoints too."""
    site, notes = Signed(folder), []
    with closing(LogFolder(site.log, load_signing_key(site.key_file))) as writer:
        writer.resume()
        for entries in batches:
            writer.add(entries)
            writer.publish(entries)
            notes.append(site.checkpoint.read_bytes())
    return site, notes


def made_up(start, stop, table="t"):
    """Entries with just enough to be indexed."""
    common = {"v": 1, "table": table, "time": 0, "head_hash": ""}
    return [canonical(common | {"round": n, "seq": n}) for n in range(start, stop)]


def resigned(entry, slip):
    """A correctly signed receipt of any entry and slip."""
    slip = canonical(slip)
    entry = canonical(entry | {"slips": 1, "slips_root": to_base64(leaf_hash(slip))})
    key = SigningKey("casino.example/log", bytes(range(32)))
    note = key.sign(Checkpoint(key.verifier.origin, 1, leaf_hash(entry)))
    return bytes(Receipt(entry, slip, 0, [], 0, [], note))


class _StandsAtUno(ModernCrowd):
    def _open(self, table):
        command = super()._open(table)
        if table == "uno":
            command["rules"]["on_silence"] = "stand"
        return command


@cache
def modern_lines():
    """Both games and both rules for silence, with every kind of wager, refusal and void."""
    modes = {"roma": "live", "solo": "single", "uno": "single"}
    return play_record(3, modes, rounds=60, kind=_StandsAtUno, silence=0.1, mischief=0.1).lines


def command_ends(lines):
    return [index for index, line in enumerate(lines, 1) if json.loads(line).get("end")]
