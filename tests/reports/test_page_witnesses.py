"""The round page checks each witness's cosignature itself, in a real browser."""

import pytest

from blackjack.reports.explain.page import round_page
from tests.notary.signing import KEY, Signed, signed
from tests.reports.reporting import audit
from tests.reports.rounds import story_of
from tests.reports.test_page_languages import SMALL_PHONE, not_italian
from tests.reports.test_round_page import show, standing, words  # noqa: F401
from tests.support.browser import browser, open_page, scrolls_sideways  # noqa: F401
from tests.support.forger import golden_lines
from tests.support.witnesses import Cosigner, litewitness

ONE, TWO = Cosigner(), Cosigner("two.example", 2)
STORY = story_of(golden_lines(), "roma", player="anna")


@pytest.fixture
def log(tmp_path):
    return signed(tmp_path / "site", golden_lines())


def page_with(log, *witnesses, language=None, more=""):
    receipt, keys = log.receipt("roma", 1, "anna").decode() + more, [w.key for w in witnesses]
    return round_page(STORY, receipt, KEY, witness_keys=keys, language=language)


def test_the_page_verifies_a_real_witness(show, tmp_path):
    with litewitness(KEY) as witness:
        log = Signed(tmp_path / "site").sign(golden_lines(), [witness.address])
    which = ("--table", "roma", "--round", 1, "--player", "anna", "--witness-key", witness.key)
    page = show(audit("round", golden_lines(), *which, *log.flags, "--html").stdout)
    assert (standing(page), words(page, "#witnesses-check")) == ("verified", "yes")
    assert words(page, "#witness-list code") == witness.key


def test_the_page_names_each_witness_and_says_what_it_did_not_check(show, log):
    assert show(page_with(log), SMALL_PHONE).locator("#witnesses").is_hidden()
    ONE.cosign(log.checkpoint)
    TWO.cosign(log.checkpoint, claims=5)
    page = show(page_with(log, ONE))
    assert standing(page) == "verified" and not scrolls_sideways(page)
    said = words(page, "#witness-list")
    assert "witness.example/one signed it on 2027-01-15 08:00:00 UTC" in said
    assert "in the name of two.example was not checked" in said
    page = show(page_with(log, more="— <img/src=x> !\n"))
    assert (standing(page), words(page, "#witnesses-check")) == ("verified", "not checked")
    assert "<img/src=x> was not checked" in words(page, "#witness-list")
    page = show(page_with(log, ONE, language="it"))
    assert "in data 2027-01-15 08:00:00 UTC" in words(page, "#witness-list")
    assert not_italian(page, STORY) == set()


def test_the_page_points_out_a_cosignature_from_before_the_round_ended(show, log):
    ONE.cosign(log.checkpoint, 1_700_000_000)
    said = words(show(page_with(log, ONE)), "#witness-list")
    assert "on 2023-11-14 22:13:20 UTC. That is before the house says the round ended" in said


def test_a_missing_cosignature_leaves_the_page_unproved_and_a_false_one_fails_it(show, log):
    ONE.cosign(log.checkpoint)
    page = show(page_with(log, ONE, TWO))
    assert (standing(page), words(page, "#witnesses-check")) == ("unproved", "no")
    assert "two.example has not signed this receipt" in words(page, "#standing")
    true = log.checkpoint.read_bytes()
    for false in ({"claims": 5}, {"seconds": 2**63}):
        log.checkpoint.write_bytes(true)
        TWO.cosign(log.checkpoint)
        TWO.cosign(log.checkpoint, **false)
        page = show(page_with(log, ONE, TWO))
        assert (standing(page), words(page, "#witnesses-check")) == ("faulty", "no")
        assert "witness two.example is false" in words(page, "#standing")
