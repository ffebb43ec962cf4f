"""The AsyncAPI page, in a browser with no network."""

from typing import get_args

import pytest

from blackjack.serve.http import contract_page
from blackjack_contracts.asyncapi import document
from blackjack_contracts.fields import Reason, StaleReason
from tests.support.browser import DESKTOP, PHONE, browser, open_page, scrolls_sideways  # noqa: F401


@pytest.mark.parametrize("viewport", [DESKTOP, PHONE])
def test_it_shows_every_message_and_can_send_none(open_page, tmp_path, viewport):
    contract = document()
    contract["channels"]["bets"]["description"] = "<script>alert(1)</script> and `code`"
    (tmp_path / "page.html").write_text(contract_page(contract), encoding="utf-8")
    page = open_page(tmp_path / "page.html", viewport)
    names = page.locator("summary > code").all_text_contents()
    assert set(names) == contract["components"]["messages"].keys()
    assert page.locator("script, form, button, input").count() == 0
    page.locator("summary").get_by_text("player_settled", exact=True).click()
    assert page.get_by_text("lines[].payout").is_visible()
    page.evaluate("document.querySelectorAll('details').forEach(each => each.open = true)")
    assert not scrolls_sideways(page)


def test_it_lists_every_refusal_code(open_page, tmp_path):
    (tmp_path / "page.html").write_text(contract_page(document()), encoding="utf-8")
    listed = open_page(tmp_path / "page.html").locator("#refusals li").all_inner_texts()
    assert listed == [*get_args(Reason), *get_args(StaleReason)]
