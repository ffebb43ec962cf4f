"""The browser's own check of a round, and the history."""

from hashlib import sha256

from playwright.sync_api import expect

from tests.gateway.table.visitor import WAIT_MS, Visitor


def failed_checks(player):
    player.sees("#notice", "Round 1 failed the fairness check.")
    player.press("Fairness")
    steps = player.page.locator('.checks [data-standing="fails"]').all()
    return [step.get_attribute("data-check") for step in steps]


def test_an_honest_round_passes_against_what_was_kept_before_the_bet(venue, solo):
    commitment = venue.events("round_opened")[-1]["commitment"]
    solo.press("Fairness")
    solo.sees("#sheet", commitment)
    solo.press("Close")
    solo.deal()
    solo.has(".pile", 2)
    solo.sees("#commentary", "Your bet of €10.00 is placed.")
    solo.page.reload()
    solo.stand_to_the_end()

    solo.has('#open-fairness[data-standing="holds"]')
    solo.press("Fairness")
    solo.sees(".standing", "Round 1 passed your browser's check")
    solo.sees('[data-check="commitment"]', commitment)
    own = solo.page.inner_text('[data-check="mix"] code')
    assert venue.events("bet_placed")[0]["client_seed"] == sha256(own.encode()).hexdigest()


def test_a_stacked_shoe_fails_the_check(venue, solo):
    venue.stack("A A 8 K K")
    solo.deal()
    assert failed_checks(solo) == ["cards"]


def test_a_house_that_shows_one_commitment_and_plays_another_fails_the_check(venue, visit):
    """Everything that this house says after the round agrees, so a receipt would show nothing."""

    def show_another(route):
        screen = route.fetch().json()
        screen["events"][-1]["commitment"] = "ab" * 32
        route.fulfill(json=screen)

    player = visit(venue.launch())
    player.page.route("**/solo?events=true", show_another, times=1)
    player.enter("solo").deal()
    player.stand_to_the_end()
    assert failed_checks(player) == ["commitment"]


def test_a_house_that_swaps_the_players_seed_fails_the_check(solo):
    def swap(route):
        route.continue_(post_data=route.request.post_data_json | {"client_seed": "the house's"})

    solo.page.route("**/bets", swap)
    solo.deal()
    solo.stand_to_the_end()
    assert failed_checks(solo) == ["mix"]


def test_a_check_that_cannot_be_made_is_not_shown_as_passed(venue, solo):
    solo.page.evaluate("delete Crypto.prototype.subtle")  # As on a page that came over plain http.
    venue.stack("A A 8 K K")
    solo.deal()
    solo.has('#open-fairness[data-standing="unknown"]')
    solo.press("Fairness")
    solo.sees(".standing", "Round 1 could not be checkedA browser can make this check only")


def test_a_round_that_another_tab_bet_on_does_not_keep_the_last_rounds_tick(solo, visit):
    solo.deal()
    solo.stand_to_the_end()
    solo.has('#open-fairness[data-standing="holds"]')
    other = visit(solo.page.url)
    other.has('#open-fairness[data-standing="unknown"]')
    other.press("Bet again")
    other.sees("#commentary", "Your bet of €10.00 is placed.")
    other.stand_to_the_end()

    other.has('#open-fairness[data-standing="holds"]')
    solo.has('#open-fairness[data-standing="unknown"]')
    solo.press("Fairness")
    solo.sees(".standing", "Round 2 could not be checkedIts bet was placed from another tab")


def test_a_bet_that_another_tab_replaced_while_the_page_was_away_raises_no_alarm(
    venue, live, visit
):
    address = live.page.url
    live.press("Box 1", "Place bet")
    expect(live.button("Cancel bet")).to_be_enabled(timeout=WAIT_MS)
    live.page.goto("about:blank")
    other = visit(address)
    other.press("Cancel bet", "Box 2", "Place bet")
    expect(other.button("Cancel bet")).to_be_enabled(timeout=WAIT_MS)
    other.page.reload()  # It sees the cancellation again, and must keep its later pledge.
    other.sees(".prompt", "Your bet is placed")
    venue.expire()
    other.stand_to_the_end()

    other.has('#open-fairness[data-standing="holds"]')
    live.page.goto(address)
    live.has('#open-fairness[data-standing="unknown"]')


def test_in_another_sites_frame_an_italian_plays_and_sees_the_replay(venue, visit):
    site = visit(f"http://localhost:{venue.port}/site", {"width": 900, "height": 700}).page
    address = venue.launch(language="it-IT") + "&game=solo"
    site.locator("iframe").evaluate("(frame, src) => { frame.src = src }", address)
    player = Visitor(site.frame_locator("iframe"))
    player.sees("#balance", "1000,00 €")
    player.press("Casella 1", "Casella 2", "Distribuisci")
    player.stand_to_the_end("(Stai|Rifiuta)")

    player.press("Storico")
    player.sees(".history li", "Verificatasolo")
    site.route("**/receipt", lambda route: route.fulfill(body="The receipt"), times=1)
    with site.expect_download() as saving:
        player.press("Ricevuta")
    assert saving.value.path().read_text() == "The receipt"
    player.press("Ricevuta")  # This gateway has no signed log.
    player.sees("li .note", "non rilascia una ricevuta")

    player.press("Rivedi")
    player.sees("#sheet-title", "Replay della partita 1")
    replay = Visitor(player.page.frame_locator("iframe"))
    replay.has('html[lang="it"] body[data-standing="verified"]')
    assert replay.page.locator("body").evaluate("() => origin") == "null"
