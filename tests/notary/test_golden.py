"""What the notary stored when it was first released. These files are never written again."""

import shutil

import pytest

from blackjack_contracts.receipts import check_receipt
from tests.notary.signing import KEY, Signed
from tests.support.forger import GOLDEN, golden_lines
from tests.support.tools import DATA, blackjack

FOLDER = DATA / "golden-log"  # Of most of golden-v1.jsonl, and all of golden-0.2.0.jsonl.
RECEIPT = (FOLDER / "anna.tlog-proof").read_bytes()
MODERN = (DATA / "golden-0.2.0.jsonl").read_bytes().splitlines()


def test_the_receipt_still_holds():
    assert check_receipt(RECEIPT, KEY).slip.settlement.payout == 4000


def test_the_index_still_gives_the_same_receipt(tmp_path):
    site = Signed(tmp_path, golden_lines())
    site.log = FOLDER / "log"
    assert site.receipt("roma", 1, "anna") == RECEIPT


@pytest.mark.long
@pytest.mark.parametrize("has_state", [True, False])
def test_the_notary_goes_on_from_it_and_the_audit_derives_every_entry(tmp_path, has_state):
    site = Signed(tmp_path)
    shutil.copytree(FOLDER / "log", site.log)
    if has_state:
        shutil.copy(FOLDER / "notary.state", site.state)
    site.sign(golden_lines())
    record = GOLDEN.read_bytes() + b"\n".join(MODERN)
    old = ("--checkpoint", FOLDER / "log/checkpoint")
    done = blackjack("audit", "verify", "-", *site.flags, *old, stdin=record)
    ended = record.count(b'"type":"round_ended"')
    assert (done.returncode, f": {ended} rounds confirmed\n" in done.stdout.decode()) == (0, True)
