"""A pasted receipt holds, does not hold, or could not be checked."""

import json

import pytest

from blackjack.api.evidence import LogAddress
from blackjack_contracts.receipts.receipt import Receipt
from tests.api.office.visiting import Page
from tests.api.test_evidence import OTHER_KEY, one_round
from tests.notary.signing import KEY, resigned, signed
from tests.support.witnesses import Cosigner

LINES = one_round()[0].lines


@pytest.fixture
def site(tmp_path):
    return signed(tmp_path, LINES)


def verdict(api, pasted):
    page = Page(api, api.http.post("/office/receipt", data={"receipt": pasted}))
    return page.text.removeprefix("Check a receipt The receipt ")


def test_a_receipt_holds_as_it_is_and_quoted_in_a_mail(serve, site):
    api, receipt = serve(LINES, log=LogAddress(str(site.log), KEY)), site.receipt("t", 1, "p")
    mail = "Hello,\r\n\r\n" + "".join(f"> {line}\r\n" for line in receipt.decode().splitlines())
    for pasted in (receipt.decode(), mail):
        said = verdict(api, pasted)
        assert said.startswith("holds The house signed it, and the record agrees with it.")
        assert "p staked 1.00 EUR" in said


def test_a_false_receipt_does_not_hold(serve, site):
    receipt = site.receipt("t", 1, "p")
    entry, slip = (json.loads(getattr(Receipt.parse(receipt), part)) for part in ("entry", "slip"))
    slip["settlement"]["payout"] += 1
    for key, pasted in ((KEY, resigned(entry, slip)), (OTHER_KEY, receipt)):
        api = serve(LINES, log=LogAddress(str(site.log), key))
        assert verdict(api, pasted.decode()).startswith("does not hold")


def test_what_cannot_be_checked_neither_holds_nor_fails(serve, site):
    api, receipt = serve(LINES, log=LogAddress(str(site.log), KEY)), site.receipt("t", 1, "p")
    for pasted in ("", "My receipt", receipt.decode()[:200]):
        assert verdict(api, pasted).startswith("could not be checked")
    assert verdict(serve(LINES), receipt.decode()).startswith("could not be checked")


def test_a_receipt_is_checked_while_the_database_is_away(serve, site, monkeypatch):
    api = serve(LINES, log=LogAddress(str(site.log), KEY))
    monkeypatch.setattr(api.database, "_known_outage", lambda: "no answer")
    said = verdict(api, site.receipt("t", 1, "p").decode())
    assert said.startswith("holds The house signed it. The database is away, so it was not")


def test_a_record_that_lacks_or_contradicts_a_true_receipt_is_named(serve, site):
    log, receipt = LogAddress(str(site.log), KEY), site.receipt("t", 1, "p").decode()
    assert "has not read that round" in verdict(serve(LINES[:2], log=log), receipt)
    assert "record differs" in verdict(serve(one_round(200)[0].lines, log=log), receipt)


def test_a_required_witness_is_named_with_its_time_or_said_to_be_missing(serve, site):
    witness, receipt = Cosigner(), site.receipt("t", 1, "p")
    api = serve(LINES, log=LogAddress(str(site.log), KEY, (witness.key,)))
    assert verdict(api, receipt.decode()).startswith("lacks a witness's cosignature")
    line = "— {} {}\n".format(*witness.line(Receipt.parse(receipt).note.checkpoint))
    said = verdict(api, receipt.decode() + line)
    assert said.startswith("holds") and "witness.example/one on 2027-01-15 08:00:00 UTC" in said
