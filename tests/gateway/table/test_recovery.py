"""The table comes back to the same hand, whatever befalls the page, network or gateway."""

import json

from playwright.sync_api import expect


def test_a_reload_a_lost_network_and_a_restart_come_back_to_the_same_hand(venue, solo):
    venue.stack("A A 8 K K")
    solo.deal()
    solo.sees("#net", "+€15.00")
    venue.stack("8H TC 7D 8D 9C 2S 3S 4S 5S")
    solo.press("Bet again")
    solo.answer("Hand 1: 16", "Split")
    solo.sees(".prompt", "Hand 1a: 10")
    cards, elapsed = solo.cards(), solo.page.inner_text("#elapsed")

    solo.page.reload()
    solo.sees(".prompt", "Hand 1a: 10")
    assert solo.cards() == cards
    assert solo.page.inner_text("#elapsed").zfill(5) >= elapsed.zfill(5) > "00:00"
    solo.sees("#net", "+€15.00")
    solo.sees("#stake", "€15.00")

    solo.page.context.set_offline(True)
    solo.sees(".prompt", "Reconnecting")
    expect(solo.button("Hit")).to_be_disabled()
    solo.page.context.set_offline(False)
    solo.answer("Hand 1a: 10", "Hit")

    solo.sees(".prompt", "Hand 1a: 14")
    venue.call(venue.stop_gateway)
    solo.sees(".prompt", "Reconnecting")
    venue.call(venue.start_gateway)
    solo.answer("Hand 1a: 14", "Hit")
    solo.stand_to_the_end()
    assert solo.cards()["1a"] == "8H 2S 4S 5S"
    assert venue.debits() == [("bet", 1000), ("bet", 1000), ("split", 500)]


def test_a_new_session_opens_on_the_interrupted_round_and_shows_the_houses_moves(
    venue, solo, visit
):
    venue.stack("T 9 7 2 9 5")
    solo.deal()
    solo.sees(".prompt", "Hand 1: 12")
    solo.page.close()

    back = visit(venue.launch())
    back.sees(".prompt", "Hand 1: 12")
    address = back.page.url
    back.page.goto("about:blank")
    venue.expire()
    back.page.goto(address)
    back.sees(".absence", "the house decided for you. Hand 1: hit, stood. Hand 2: stood.")
    back.has(".absent", 2)


def test_a_bet_without_a_final_answer_is_repeated_under_the_same_id(venue, solo):
    troubles, ids = [202, 0, 503, 429], []

    def spoil(route):
        ids.append(json.loads(route.request.post_data)["id"])
        answer = route.fetch()  # The gateway gets every copy.
        if not troubles:
            route.fulfill(response=answer)
        elif status := troubles.pop():
            route.fulfill(status=status, json={})
        else:
            route.abort()

    venue.stack("T T 7")
    solo.page.route("**/bets", spoil)
    solo.deal()
    solo.answer("Hand 1: 20", "Stand")
    assert (len(ids), len(set(ids)), venue.debits()) == (5, 1, [("bet", 1000)])


def test_a_stream_that_says_restart_is_begun_again_from_a_screen(venue, visit):
    player, asked = visit(venue.launch()), []
    restart = 'event: restart\ndata: {"detail":"Start again."}\n\n'
    player.page.route("**/stream?*", lambda route: route.fulfill(body=restart), times=1)
    player.page.on("request", lambda each: "/solo" in each.url and asked.append(each.url))
    venue.stack("T T 7")
    player.enter("solo").deal()
    player.sees(".prompt", "Hand 1: 20")
    assert ["stream" in url for url in asked if "?" in url][:4] == [False, True, False, True]


def test_an_ended_session_and_a_link_without_a_token_each_get_a_sentence(venue, solo, visit):
    venue.order("DELETE", "/v1/sessions?player=p7")
    solo.sees("#curtain", "Your session has ended")
    expect(solo.page.get_by_role("button")).to_have_count(0)
    expect(solo.page.locator("#balance")).to_be_hidden()

    solo.page.evaluate(
        "url => { location.href = url }", venue.launch()
    )  # Only the fragment differs.
    solo.has(".game", 2)
    visit(f"{venue.url}/casino/play", locale="it").sees("#curtain", "Questo link è incompleto")


def test_a_stream_that_is_silent_past_a_deadline_is_begun_again(venue, visit):
    player = visit(venue.launch())
    player.page.route("**/stream?*", lambda _: None)  # No answer ever comes.
    venue.stack("6H 8C TD 6S 5D 8D QH 9C")
    player.enter("roma").press("Box 1", "Place bet")
    player.sees(".prompt", "Your bet is placed")
    venue.expire()

    # The deadline passes, and the stream's own time limit of 40 seconds does not.
    with player.page.expect_request("**/roma?events=true", timeout=20_000):
        player.page.evaluate("const t = performance.now(); performance.now = () => t + 700_000; 0")
    player.sees(".prompt", "Hand 1 doubles")


def test_the_balance_shows_the_stake_of_a_bet_that_waits_for_its_answer(venue, visit):
    player = visit(venue.launch())
    player.page.route("**/stream?*", lambda _: None)
    player.enter("roma").press("Box 1")
    player.page.route("**/bets", lambda route: route.fulfill(response=route.fetch(), status=202))
    player.press("Place bet")
    player.sees(".prompt", "Waiting for the table")
    expect(player.page.locator("#balance")).to_have_text("€999.00", timeout=20_000)
