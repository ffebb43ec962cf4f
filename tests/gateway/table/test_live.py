"""The live game in a real browser."""

from playwright.sync_api import expect

DOUBLE_AND_SPLIT = "6H 8C TD 6S 5D 8D QH 9C TS 9H TH 2C"  # 11, eights and 20, against a six.


def test_a_double_a_declined_split_and_a_surrender_at_its_price(venue, live):
    venue.stack(DOUBLE_AND_SPLIT)
    live.put("123")
    live.press("Place bet €15.00")
    live.sees('[role="timer"]', ":")
    expect(live.button("Lobby")).to_be_disabled()
    live.sees(".prompt", "Your bet is placed")
    venue.expire()

    live.sees(".hint", "The hand gets only one card either way.")
    live.answer("Hand 1 doubles", "Double €5.00")
    live.answer("Hand 2 splits", "Decline")
    live.answer("Surrender hand 2a for €6.31?", "Decline(?! all)")
    live.answer("Surrender hand 3 for €8.41?", "Surrender €8.41")

    live.sees(".result", "Staked €20.00, returned €33.41")
    live.sees('[data-place="3"] .outcome', "Surrender€8.41")
    live.has('[data-place="2b"] .pile', 0)
    live.sees("#balance", "€1,013.41")


def test_a_cancelled_bet_comes_back_and_its_player_watches_the_others_round(venue, live, visit):
    other = visit(venue.launch("p8")).enter("roma")
    venue.stack("T T T A 9 9 9 K")
    live.put("1")
    live.press("Place bet")
    live.sees("#balance", "€995.00")
    live.press("Cancel bet")
    live.sees("#balance", "€1,000.00")
    other.put("12")
    other.press("Place bet")
    other.sees(".prompt", "Your bet is placed")
    live.sees("#bettors", "Bettors1")
    venue.expire()

    other.sees(".prompt", "Insure hand 1?")
    live.sees(".prompt", "You can bet when this round is over")
    live.has(".pile", 0)
    other.press("Decline all")
    other.answer("Surrender hand 1", "Decline all")
    other.sees(".result", "You lost €10.00")
    live.sees(".prompt", "Place your bets")
    live.sees("#net", "€0.00")


def test_offers_that_ran_out_are_shown_as_declined_for_the_player(venue, live):
    venue.stack(DOUBLE_AND_SPLIT)
    live.put("13")
    live.press("Place bet")
    for question in ("Your bet is placed", "Hand 1 doubles", "Surrender hand 3"):
        live.sees(".prompt", question)
        venue.expire()
    live.sees(".absence", "decided for you. Hand 1: no double. Hand 3: no surrender.")


def test_a_void_new_limits_and_a_closed_table_reach_the_screen(venue, live):
    live.put("1")
    live.press("Place bet")
    live.sees(".prompt", "Your bet is placed")
    venue.call(venue.roma.set_rules, {"min_stake": 200})
    venue.call(venue.roma.void)
    live.sees(".result", "The round was called offStaked €5.00, returned €5.00")
    live.sees("#plaque", "€2 – €5,000")
    live.sees("#balance", "€1,000.00")

    venue.call(venue.roma.close)
    live.sees(".prompt", "This table is closed.")
    live.press("Lobby")
    live.sees('[data-game="roma"]', "This table is closed.")


def test_the_rules_limits_and_return_are_read_without_a_bet(venue, live):
    live.press("Rules")
    for words in ("€1 – €5,000", "Decks6", "99.39% of first stakes, if you take every double"):
        live.sees("#sheet", words)
    live.sees(".chart", "Hard 9HDDDDHHHHH")
    assert venue.debits() == []


def test_the_bettors_are_counted_until_the_deal(venue, live, visit):
    venue.stack(DOUBLE_AND_SPLIT)
    other = visit(venue.launch("p8")).enter("roma")
    for count, player in enumerate((live, other), 1):
        player.press("Box 1", "Place bet")
        live.sees("#bettors", f"Bettors{count}")
    other.press("Cancel bet")
    live.sees("#bettors", "Bettors1")
    venue.expire()
    live.has("#bettors:empty")


def test_the_balance_waits_for_a_ledger_that_learns_of_a_cancellation_late(live):
    live.press("Box 1", "Place bet")
    live.sees("#balance", "€999.00")
    with live.page.expect_response("**/session") as asked:
        live.page.evaluate("dispatchEvent(new Event('focus'))")
    before = asked.value.json()
    live.page.route("**/session", lambda route: route.fulfill(json=before), times=2)
    live.press("Cancel bet")
    live.sees("#balance", "€1,000.00")
