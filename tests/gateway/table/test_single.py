"""The single game in a real browser. The cards go to the boxes, the dealer, and the boxes again."""

import asyncio
from itertools import pairwise

from playwright.sync_api import expect

from tests.gateway.table.visitor import WAIT_MS
from tests.support.browser import scrolls_sideways


def test_insurance_a_split_and_a_double_cost_what_their_buttons_say(venue, solo):
    venue.stack("8H 6C AS 8D 5H TC 3H 9S KD")
    solo.deal()
    solo.answer("Insure hand 1?", "Insure €2.50")
    solo.answer("Insure hand 2?", "Decline")
    solo.answer("Hand 1: 16 against ace", "Split €5.00")
    solo.answer("Hand 1a: 18", "Stand")
    solo.answer("Hand 1b: 11", "Stand")
    solo.answer("Hand 2: 11", "Double €5.00")

    solo.sees(".result", "You lost €15.00Staked €22.50, returned €7.50")
    assert solo.cards() == {"dealer": "AS KD", "1a": "8H TC", "1b": "8D 3H", "2": "6C 5H 9S"}
    assert venue.debits() == [("bet", 1000), ("insurance", 250), ("split", 500), ("double", 500)]
    solo.sees('[data-place="1a"] .lines', "LostIns. pays €7.50")
    solo.sees('[data-place="1b"] .lines', "Lost")
    solo.sees("#balance", "€985.00")
    solo.sees("#net", "-€15.00")
    assert not scrolls_sideways(solo.page)


def test_only_a_return_above_the_stake_is_celebrated_and_a_bet_is_repeated_by_hand(venue, solo):
    venue.stack("T T 8 T 7")  # One hand wins, and one loses.
    solo.deal()
    solo.stand_to_the_end()
    solo.sees(".result", "You broke even")
    solo.has('[data-result="won"]', 0)

    venue.stack("A A 8 K K")
    assert venue.debits() == [("bet", 1000)]
    solo.press("Bet again €10.00")
    solo.sees('[data-result="won"] .result', "You won €15.00")
    solo.press("New bet", "Last bet", "Box 3", "Undo")
    expect(solo.button("Deal €10.00")).to_be_enabled()


def test_the_balance_waits_for_the_cards_and_then_for_a_late_credit(venue, solo):
    may_credit = venue.call(asyncio.Event)

    async def hold_credits(name, _):
        if name == "credit":
            await may_credit.wait()

    venue.wallet.fault = hold_credits
    venue.stack("A A 2 K K 2 2 2 2 2 2 2 2")
    solo.page.evaluate("""new MutationObserver(() => {
        window.wasEarly ||= net.textContent.startsWith("+") && !result.textContent;
    }).observe(net, { subtree: true, characterData: true })""")
    solo.deal()
    solo.sees("#net", "+€15.00")
    solo.sees("#balance", "€990.00")
    assert solo.page.evaluate("wasEarly") is False

    venue.call(may_credit.set)
    solo.sees("#balance", "€1,015.00")


def test_a_double_click_bets_once_and_answers_once(venue, solo):
    venue.stack("2 2 9 3 3 2 2")
    solo.put("12")
    solo.button("Deal").dblclick()
    solo.sees(".prompt", "Hand 1: 5")
    solo.button("Hit").dblclick()
    solo.sees(".prompt", "Hand 1: 7")
    # A slow double click ends after the next question has come.
    solo.button("Hit").dispatch_event("click", {"detail": 2})
    solo.press("Stand")
    solo.sees(".prompt", "Hand 2: 5")
    assert venue.debits() == [("bet", 1000)]
    assert [each["action"] for each in venue.events("action_taken")] == ["hit", "stand"]


def test_a_round_can_be_played_by_keyboard_and_followed_by_ear(venue, visit):
    player = visit(venue.launch())

    def choose(target, key="Tab"):
        expect(target).to_be_enabled(timeout=WAIT_MS)
        for _ in range(12):
            player.page.keyboard.press(key)
            if target.evaluate("button => button === document.activeElement"):
                return player.page.keyboard.press("Enter")
        raise AssertionError(f"{key} does not reach {target}")

    venue.stack("TH 9C 7D QS 2D 9H")
    choose(player.button("Play Blackjack, solo"))
    choose(player.button("Chip of €5.00"))
    choose(player.button("Box 2"), "Shift+Tab")
    choose(player.button("Box 1"), "Shift+Tab")
    choose(player.button("Deal"))
    choose(player.button("Stand"))
    player.sees(".prompt", "Hand 2: 11")
    expect(player.page.locator("#dock")).to_be_focused()
    choose(player.button("Double"))

    player.sees('[role="log"]', "You won €15.00.")
    player.sees('[role="log"]', "Hand 1: queen of spades. 20.")
    player.sees('[role="log"]', "Hand 2: 11 against 7")
    player.sees('[role="log"]', "Hand 2, double: Win, returns €10.00.")


def test_a_refusal_is_a_sentence_and_leaves_the_chips_on_the_felt(venue, solo):
    venue.wallet.balances["p7", "EUR"] = 700
    solo.put("1")
    expect(solo.button("Deal")).to_be_disabled()  # This game needs two boxes.
    solo.press("Box 2", "Deal")
    solo.sees("#notice", "Your balance is too low for that.")
    solo.sees("#balance", "€7.00")

    venue.order("PUT", "/v1/pause", json={"reason": "A check"})
    solo.press("Deal €10.00")
    solo.sees("#notice", "The casino has paused new bets.")

    solo.put("11111", "€100.00")
    solo.sees("#notice", "A box takes at most €500.00.")
    expect(solo.button("Deal €505.00")).to_be_visible()


def test_the_next_bet_waits_by_the_gateways_clock(venue, visit):
    player = visit(venue.launch(currency="GBP")).enter("paced")
    venue.stack("A A 8 K K")
    player.press("Box 1", "Box 2", "Deal")
    player.has(".result")

    player.page.add_init_script("const now = Date.now; Date.now = () => now() + 86_400_000;")
    player.page.reload()
    player.sees(".prompt", "You can bet again in 5")
    expect(player.button("Bet again")).to_be_disabled()

    player.page.evaluate("const t = performance.now(); performance.now = () => t + 600_000; 0")
    expect(player.button("Bet again")).to_be_enabled(timeout=WAIT_MS)


def test_a_further_currency_has_its_own_decimals_and_limits(venue, visit):
    player = visit(venue.launch(currency="JPY", language="de-DE")).enter("solo")
    player.sees("#balance", "100.000 ¥")
    player.sees(
        "#plaque", "Limits100 ¥ – 90.000 ¥"
    )  # German has no file, so the words are English.


def test_ten_hands_with_long_amounts_fit_side_by_side_on_a_small_phone(venue, visit):
    venue.wallet.balances["p7", "JPY"] = 1_000_000_000
    solo = visit(venue.launch(currency="JPY")).enter("solo")
    venue.stack("A A A A A A A A A A A")
    solo.put("12345", "JP¥10,000")
    solo.press("Deal")
    for box in "12345":
        solo.answer(f"Insure hand {box}?", "Insure")
    for box in "12345":
        solo.answer(f"Hand {box}:", "Split")
    solo.sees(".result", "You lost JP¥50,000")
    solo.has(".outcome", 10)
    for figure in solo.page.locator(".outcome, .insured, .amount, .meters dd").all():
        expect(figure).to_be_in_viewport(ratio=0.99)
    boxes = [amount.bounding_box() for amount in solo.page.locator(".amount").all()]
    assert all(left["x"] + left["width"] <= right["x"] for left, right in pairwise(boxes))
