"""The round page, in a real browser."""

import copy
import json
import re
from dataclasses import replace
from itertools import combinations_with_replacement

import pytest
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey

from blackjack.notary.signed_log.reader import SignedLog
from blackjack.notary.signed_log.receipts import make_receipt
from blackjack.record.period import Period
from blackjack.record.rounds import read_rounds
from blackjack.record.search import Wanted, find_round
from blackjack.reports.explain.narrator import AUDITOR, Reader
from blackjack.reports.explain.page import round_page
from blackjack.reports.explain.signed import check_claim, claim_to_check
from blackjack.reports.explain.story import tell
from blackjack_contracts.game.cards import Hand
from blackjack_contracts.game.chart import silent_move
from blackjack_contracts.receipts.notes import VerifierKey
from blackjack_contracts.receipts.receipt import Receipt
from tests.notary.signing import signed
from tests.reports.reporting import audit, play_out
from tests.reports.rounds import (
    HOSTILE,
    SILENCES,
    SPELT_OUT,
    hostile_events,
    page_of,
    silent_round,
    story_of,
)
from tests.support.browser import DESKTOP, PHONE, browser, open_page, scrolls_sideways  # noqa: F401
from tests.support.forger import first, golden_events, golden_lines, rechained
from tests.support.modern_crowd import ModernCrowd
from tests.support.records import play_record
from tests.support.story import live_table, single_table

DATA = re.compile(r'(?<=id="data">).*?(?=</script>)')
CURRENCIES = re.compile(r"(?<=const CURRENCIES = ).*(?=;)")
ROUNDS_COMPARED = 15
OTHER_KEY = Ed25519PrivateKey.from_private_bytes(bytes(32)).public_key().public_bytes_raw()
ANNAS_PAGE = round_page(story_of(golden_lines("roma"), player="anna"))


@pytest.fixture
def show(open_page, tmp_path):
    """Each call loads the same tab again, which is quicker than a new one."""
    path, tabs = tmp_path / "round.html", []

    def show_(html, viewport=DESKTOP):
        path.write_text(html, encoding="utf-8")
        if tabs:
            tabs[0].reload()
        else:
            tabs.append(open_page(path, viewport))
        tabs[0].wait_for_selector("body[data-standing]")
        return tabs[0]

    return show_


def standing(page):
    return page.get_attribute("#standing", "class").removeprefix("standing ")


def words(page, selector):
    return " ".join(page.inner_text(selector).split())


def cards_in(page, selector):
    return page.eval_on_selector_all(f"{selector} .card", "all => all.map(c => c.dataset.card)")


def data_in(html):
    return json.loads(DATA.search(html)[0])


def with_data(html, data):
    return DATA.sub(lambda _: json.dumps(data).replace("<", "\\u003c"), html)


def fact(data, kind, place=0):
    return [s["fact"] for s in data["steps"] if s.get("fact", {}).get("type") == kind][place]


def test_the_page_steps_through_the_round(show):
    page = show(ANNAS_PAGE)
    assert cards_in(page, "[data-hand='2']") == ["3S", "6C", "7D"]
    assert "pays 40.00 EUR" in words(page, "[data-hand='2']")
    page.click("#first")
    assert cards_in(page, "#felt") == []
    page.click("#steps >> text=Hand 1 gets 10♠")
    page.click("#next")
    page.keyboard.press("ArrowRight")
    assert cards_in(page, "#felt") == ["TS", "3S", "3D"]
    assert page.inner_text("#caption") == "Hand 3 gets 3♦, and has 3."
    page.click("#play")
    page.wait_for_selector("#dealer .card")


def test_a_phone_shows_the_result_first_and_has_no_inner_scroller(show):
    page = show(ANNAS_PAGE, PHONE)
    assert words(page, "#result").startswith(
        "You won 20.00 EUR You staked 20.00 EUR, and were paid 40.00 EUR. Money taken for a refused"
    )
    banner = page.locator("#standing").bounding_box()
    assert (standing(page), banner["y"] + banner["height"] < PHONE["height"]) == ("verified", True)
    assert words(page, "#refused").startswith(
        "20:01:44 Your “double” for hand 2 with 20.00 EUR (command r7)"
    )
    scrollers = """all => all.filter(each => each.scrollHeight > each.clientHeight + 1
        && /auto|scroll/.test(getComputedStyle(each).overflowY)).length"""
    assert page.eval_on_selector_all("body *", scrollers) == 0
    assert not scrolls_sideways(page)


def test_another_seed_typed_in_turns_the_banner_red(show):
    page = show(ANNAS_PAGE)
    dealt = [e["card"] for e in golden_events("roma") if e["type"] == "card_dealt"][:10]
    assert cards_in(page, "#computed") == dealt
    page.fill("#seed", "0" * 64)
    page.wait_for_selector("#standing.faulty")
    assert cards_in(page, "#computed") != dealt


EDITS = {
    "Hand 2 got 7♥, but the shuffle gives 7♦.": lambda d: fact(d, "card_dealt", 7).update(
        card="7H"
    ),
    "Hand 3 gets 7♦ out of turn.": lambda d: fact(d, "card_dealt", 7).update(hand="3"),
    "not the one that the house committed to": lambda d: d["shuffle"].update(commitment="0" * 64),
    "not those of the shuffle": lambda d: fact(d, "bet_placed").update(client_seed="lucky 8"),
    "Hand 1 hits on 14, which the rules": lambda d: fact(d, "hand_moved").update(move="hit"),
    "not what was staked: 30.00 EUR": lambda d: fact(d, "bet_placed").update(stakes={"2": 3000}),
    "A total is 4,000.00 EUR": lambda d: fact(d, "player_settled").update(payout=400_000),
    "paid 20.00 EUR, but the rules pay 40.00 EUR": lambda d: fact(d, "player_settled")["lines"][
        0
    ].update(outcome="push", payout=2000),
    "damaged": lambda d: d.pop("steps"),
}


@pytest.mark.long
def test_each_kind_of_edit_turns_the_banner_red_and_is_named(show):
    for finding, change in EDITS.items():
        change(data := data_in(ANNAS_PAGE))
        page = show(with_data(ANNAS_PAGE, data))
        assert (standing(page), finding in words(page, "#standing")) == ("faulty", True), finding


def test_what_is_checked_stands_nowhere_but_in_the_data():
    rest = DATA.sub("", ANNAS_PAGE)
    shuffle = data_in(ANNAS_PAGE)["shuffle"]
    for shown in ("7♦", "lucky 7", "40.00", shuffle["seed"], shuffle["commitment"][:12]):
        assert shown not in rest
    assert ANNAS_PAGE.count("lucky 7") == ANNAS_PAGE.count(shuffle["commitment"][:12]) == 1


def test_a_fault_that_only_the_audit_sees_is_red_too(show):
    events = golden_events("roma")
    first(events, "player_settled", seq=27)["payout"] += 1  # Another bettor's.
    assert standing(show(round_page(story_of(rechained(events), player="anna")))) == "faulty"


def test_without_scripts_the_page_claims_nothing(open_page, tmp_path):
    (tmp_path / "page.html").write_text(ANNAS_PAGE, encoding="utf-8")
    page = open_page(tmp_path / "page.html", java_script_enabled=False)
    assert words(page, "#standing").startswith("Not checked")


def test_insurance_is_on_the_table(show):
    table = single_table("T T A 9 9 K").bet({"1": 3504, "2": 100}).act("insure", "1")
    page = show(round_page(story_of(play_out(table).lines, player="p")))
    money = "35.04 EUR lost insurance 17.52 EUR pays 52.56 EUR"
    assert words(page, "[data-hand='1'] .money") == money
    assert words(page, "#standing ul") == "The cards are not those of the shuffle."  # Stacked.


def test_a_split_is_drawn_as_two_hands_and_fits_a_phone(show):
    split = first(golden_events("napoli"), "hand_moved", move="split")
    page = show(round_page(story_of(golden_lines("napoli"), number=str(split["round"]))), PHONE)
    drawn = page.eval_on_selector_all(".hand", "all => all.map(hand => hand.dataset.hand)")
    assert {split["hand"] + "a", split["hand"] + "b"} <= set(drawn)
    assert split["hand"] not in drawn
    assert not scrolls_sideways(page)


def test_a_players_seed_stands_out_among_many(show):
    table = live_table()
    for number in range(300):
        table.bet({"1": 100}, f"p{number}", client_seed=f"seed {number}")
    page = show(page_of(play_out(table).lines[1:], table.events[0], "p199"), PHONE)
    assert standing(page) == "verified"
    assert words(page, "#client-seeds").startswith(
        "Your seed seed 199 Other bettors' seeds Yours is number 200 of 300."
    )
    assert page.locator("#proof").bounding_box()["height"] < 2 * PHONE["height"]


@pytest.mark.parametrize("player", ["p", None])
def test_an_unstirred_round_says_so(show, player):
    for seed in ({}, {"client_seed": "x"}):
        table = play_out(live_table().bet({"1": 100}).bet({"1": 100}, "q", **seed))
        page = show(page_of(table.lines[1:], table.events[0], player))
        assert (standing(page), page.is_visible("#no-client-seed")) == ("verified", not seed)


def test_print_repeats_the_standing_on_every_sheet(show):
    fact(data := data_in(ANNAS_PAGE), "card_dealt").update(card="AS")
    page = show(with_data(ANNAS_PAGE, data))
    page.emulate_media(media="print")
    assert "NOT VERIFIED" in page.inner_text("#running")
    assert (
        page.evaluate("getComputedStyle(document.body.firstElementChild).display")
        == "table-header-group"
    )


def test_markup_and_escapes_stay_text(show):
    page = show(round_page(story_of(rechained(hostile_events()), player=HOSTILE)), PHONE)
    assert page.locator("img").count() == 0
    assert page.inner_text("h1 bdi") == page.inner_text(".payout h3") == SPELT_OUT
    assert "\u202e" not in page.inner_text("body")
    assert standing(page) == "verified"
    assert not scrolls_sideways(page)


def annas_signed_page(folder, lines):
    log = signed(folder, lines)
    story = story_of(lines, "roma", player="anna")
    return round_page(story, log.receipt("roma", 1, "anna").decode(), log.key)


def test_the_page_checks_its_receipt_and_shows_the_key(show, tmp_path):
    log = signed(tmp_path, golden_lines())
    which = ("--table", "roma", "--round", 1, "--player", "anna")
    done = audit("round", golden_lines(), *which, *log.flags, "--html")
    assert done.exit_code == 0
    page = show(done.stdout, PHONE)
    assert (standing(page), page.locator("#receipt .holds").count()) == ("verified", 4)
    assert page.inner_text("#log-key") == log.key
    assert not scrolls_sideways(page)
    with page.expect_download() as saving:
        page.click("#save")
    assert saving.value.path().read_bytes() == log.receipt("roma", 1, "anna")


def flipped(text, place):
    return text[:place] + ("B" if text[place] == "A" else "A") + text[place + 1 :]


@pytest.mark.long
def test_each_edit_of_a_receipt_fails_its_own_check(show, tmp_path):
    html = annas_signed_page(tmp_path, golden_lines())
    true = data_in(html)
    text, read = true["receipt"]["text"], Receipt.parse(true["receipt"]["text"])

    def changed(**parts):
        return {"text": bytes(replace(read, **parts)).decode()}

    for check, change in (
        ("signature", {"text": flipped(text, -20)}),
        ("signature", {"key": str(VerifierKey("casino.example/log", OTHER_KEY))}),
        ("entry", changed(path=[bytes(32), *read.path[1:]])),
        ("entry", changed(index=read.index ^ 1)),
        ("entry", changed(entry=read.entry.replace(b'"seq":', b'"seq":1'))),
        ("slip", changed(slip_path=[bytes(32)])),
        ("slip", changed(slip=read.slip.replace(b'"salt":"', b'"salt":"x'))),
    ):
        page = show(with_data(html, true | {"receipt": true["receipt"] | change}))
        failed = page.eval_on_selector_all(".fails", "all => all.map(each => each.id)")
        assert (standing(page), failed) == ("faulty", [f"{check}-check"])


def test_a_stake_edited_along_with_its_payout_is_caught_by_the_receipt(show, tmp_path):
    html = annas_signed_page(tmp_path, golden_lines())
    data = data_in(html)
    fact(data, "bet_placed")["stakes"]["2"] = 3000
    fact(data, "player_settled").update(staked=3000, payout=6000)
    fact(data, "player_settled")["lines"][0].update(stake=3000, payout=6000)
    assert "differ on the bet and the payout" in words(show(with_data(html, data)), ".faulty")


def test_a_signed_payout_that_breaks_the_rules_is_red(show, tmp_path):
    events = golden_events("roma")
    settled = first(events, "player_settled")
    settled["payout"] = settled["lines"][0]["payout"] = 3999
    html = annas_signed_page(tmp_path, rechained(events))
    data = data_in(html) | {"audit": {"standing": "verified", "says": "", "faults": []}}
    page = show(with_data(html, data))
    assert page.locator("#receipt .holds").count() == 4
    assert "paid 39.99 EUR, but the rules pay 40.00 EUR" in words(page, "#standing.faulty")


def standing_of(page, data):
    """Runs an open page's script on other data, which is far quicker than loading a page."""
    run = """async (text) => {
        byId("data").textContent = text;
        await orDamaged(start);
        return document.body.dataset.standing;
    }"""
    return page.evaluate(run, json.dumps(data))


def edits_of(value):
    """Each copy of it in which one number or text is another."""
    if isinstance(value, dict | list):
        for key in value if isinstance(value, dict) else range(len(value)):
            for path, edited in edits_of(value[key]):
                (changed := copy.copy(value))[key] = edited
                yield (key, *path), changed
    elif type(value) is int:
        yield (), value + 1
    elif type(value) is str and value:
        yield (), ("1" if value[0] != "1" else "2") + value[1:]


@pytest.mark.long
def test_no_signed_value_can_be_edited_unnoticed(show, tmp_path):
    html = annas_signed_page(tmp_path, golden_lines())
    true, page = data_in(html), show(html)
    unsigned = {"v", "time", "seq", "text", "aside", "says", "options", "why"}
    unnoticed = [
        path
        for path, data in edits_of(true)
        if not (unsigned & set(path) or path[0] == "audit" or path[2:] == ("by",))
        and standing_of(page, data) != "faulty"
    ]
    assert (unnoticed, standing_of(page, true)) == ([], "verified")


@pytest.mark.long
def test_the_browser_agrees_with_the_audit_on_honest_rounds(show, tmp_path):
    page, seen = show(ANNAS_PAGE), set()
    modern = play_record(kind=ModernCrowd, rounds=ROUNDS_COMPARED, silence=0.2, mischief=0.15).lines
    for name, lines in (("golden", golden_lines()), ("modern", modern)):
        log = signed(tmp_path / name, lines)
        for round_ in read_rounds(enumerate(lines, 1)):
            found = find_round(enumerate(lines, 1), Wanted(round_.table, round_.id))
            players = [event["player"] for event in round_.of("bet_placed")]
            for reader in (AUDITOR, Reader(), *map(Reader, players[-2:])):
                story, receipt = tell(found, reader, Period()), None
                if reader.player and round_.ended:
                    receipt = make_receipt(found.extract(), reader.player, SignedLog(str(log.log)))
                html = round_page(story, receipt and receipt.decode(), log.key)
                page.evaluate(f"Object.assign(CURRENCIES, {CURRENCIES.search(html)[0]})")
                assert standing_of(page, data_in(html)) == story.standing, words(page, "#standing")
                seen |= {line.kind for paid in story.payouts for line in paid.lines}
                seen |= {line.outcome for paid in story.payouts for line in paid.lines}
    assert seen >= {"split", "double", "insurance", "surrender", "void", "blackjack", "push"}


def test_a_fault_that_both_the_browser_and_the_audit_find_is_listed_once(show):
    events = golden_events("roma")
    paid = first(events, "player_settled", player="anna")
    paid["payout"] = paid["lines"][0]["payout"] = 2000
    page = show(round_page(story_of(rechained(events), player="anna")))
    assert page.locator("#standing li").all_inner_texts() == [
        "The bet on hand 2 is paid 20.00\u00a0EUR, but the rules pay 40.00\u00a0EUR."
    ]


def page_beside_a_log(folder, lines, signed_lines):
    found, log = find_round(enumerate(lines, 1), Wanted("t", "1")), signed(folder, signed_lines)
    check = check_claim(claim_to_check(found.extract(), "p"), str(log.log), log.key)
    return page_of(lines[1:], json.loads(lines[0]), "p", check, log.key)


def test_the_banner_is_green_only_if_the_log_holds_the_round(show, tmp_path):
    true, other = (play_out(live_table().bet({"1": stake})).lines for stake in (100, 200))
    for number, (in_the_log, banner) in enumerate(
        [
            (true, "Verified.*The house has signed them"),
            (other, "Not verified.*another history of this round"),
            (live_table().lines, "Not fully proved.*has not been signed yet"),
        ]
    ):
        page = show(page_beside_a_log(tmp_path / str(number), true, in_the_log))
        assert re.match(banner, words(page, "#standing"))


def test_a_mistyped_player_is_not_told_that_all_is_well(show):
    table = play_out(live_table().bet({"1": 100}, "anna"))
    page = show(page_of(table.lines[1:], table.events[0], "Anna"))
    assert (standing(page), "no bet by “Anna”" in words(page, "#standing")) == ("unproved", True)
    assert words(page, "#result") == "No bet was found for this player id"


def test_a_late_bet_is_due_back_at_the_top_of_the_page(show):
    named = {"round_id": (table := live_table()).round_id}
    play_out(table.bet({"1": 100})).bet({"1": 500}, "late", **named)
    page = show(page_of(table.lines[1:], table.events[0], "late"))
    assert (standing(page), "due back" in words(page, "#result")) == ("verified", True)
    assert "with 5.00 EUR" in words(page, "#refused")


def test_the_table_says_why_a_stake_came_back(show):
    sold = live_table("T T T T 9 9 9 K").bet({"1": 1000}).expire()
    price = sold.window["hands"]["1"]["price"]
    sold.act("surrender", "1")
    for table, money in (
        (sold, f"surrendered {price // 10 / 100:.2f} EUR back"),
        (play_out(live_table("T T T T 9 9 9 9").bet({"1": 1000})), "push 10.00 EUR back"),
        (live_table().bet({"1": 1000}).void(), "void 10.00 EUR back"),
    ):
        page = show(round_page(story_of(table.lines, player="p")), PHONE)
        assert words(page, "[data-hand='1'] .money") == f"10.00 EUR {money}"
        assert not scrolls_sideways(page)


def test_damaged_data_is_told_in_plain_words(show, tmp_path):
    html = annas_signed_page(tmp_path, golden_lines())
    text = data_in(html)["receipt"]["text"]
    lost_a_hash = re.sub(r"(index \d+\n).{44}\n", r"\1", text, count=1)
    for said, change in (
        ("receipt in this page is damaged", lambda d: d["receipt"].update(text=lost_a_hash)),
        ("receipt in this page is damaged", lambda d: d["receipt"].update(text=text[:200])),
        ("receipt in this page is damaged", lambda d: d["receipt"].update(text=flipped(text, 30))),
        ("receipt in this page is damaged", lambda d: d["receipt"].update(key="no key")),
        ("Hand 1 got an unknown card", lambda d: fact(d, "card_dealt").update(card="10S")),
        ("makes an unknown move", lambda d: fact(d, "hand_moved").update(move="x", by="y")),
        ("an unknown amount", lambda d: fact(d, "player_settled").pop("payout")),
        ("Ask for a new copy.", lambda d: d.pop("audit")),
    ):
        change(data := data_in(html))
        page = show(with_data(html, data))
        assert said in words(page, "#standing.faulty")
        assert not re.search("undefined|NaN|JSON|null", page.inner_text("body"))


@pytest.mark.parametrize("rules", [{"blackjack_pays": 22_000}, {"on_silence": "surrender"}])
def test_at_a_rule_that_it_does_not_know_the_page_neither_vouches_nor_accuses(show, rules):
    data = data_in(ANNAS_PAGE) | {"rules": rules}
    fact(data, "player_settled")["lines"][0]["payout"] += 1
    page = show(with_data(ANNAS_PAGE, data))
    assert standing(page) == "unproved"
    assert "a rule that the page can't check" in words(page, "#standing")


def silent_page(silence, folder=None):
    """With a folder for the log, the page has a receipt."""
    table, number = silent_round(silence)
    story = story_of(table.lines, number=str(number), player="p")
    if folder is None:
        return round_page(story)
    log = signed(folder, table.lines)
    return round_page(story, log.receipt("t", number, "p").decode(), log.key)


def expiries_in(data):
    facts = [step.get("fact", {}) for step in data["steps"]]
    return [each for each in facts if each.get("by") == "expiry"]


@pytest.mark.parametrize("silence", SILENCES)
def test_a_silent_round_verifies_and_tells_the_houses_moves(show, tmp_path, silence):
    table, number = silent_round(silence)
    told = story_of(table.lines, number=str(number), player="p").steps
    how = ", by the chart" if silence == "chart" else ""
    for folder in (None, tmp_path):
        page = show(html := silent_page(silence, folder), PHONE)
        moves = len(expiries_in(data_in(html)))
        assert (standing(page), scrolls_sideways(page)) == ("verified", False)
        assert words(page, "#result").endswith(f"the house made {moves} moves for you{how}.")
        shown = page.locator("#steps .expiry + .text").all_inner_texts()
        assert shown == [step.text for step in told if step.by == "expiry"]


def test_each_silent_move_must_be_the_one_that_the_tables_rule_gives(show, tmp_path):
    chart, stand = data_in(silent_page("chart")), data_in(silent_page("stand"))
    page = show(silent_page("chart"))
    for data, wrong in (
        (chart | {"rules": {}}, "hits"),
        (stand | {"rules": chart["rules"]}, "stands"),
    ):
        assert standing_of(page, data) == "faulty"
        assert re.search(f"Hand 1 {wrong} on .*which the rules don't", words(page, "#standing"))
    for index, true in enumerate(expiries_in(chart)):
        for move in {"hit", "stand", "double", "split"} - {true["move"]}:
            expiries_in(data := copy.deepcopy(chart))[index]["move"] = move
            assert standing_of(page, data) == "faulty"
            assert f"Hand {true['hand']} {move}s on" in words(page, "#standing li >> nth=0")
    signed_stand = data_in(silent_page("stand", tmp_path)) | {"rules": chart["rules"]}
    assert standing_of(page, signed_stand) == "faulty"
    assert "differ on the rules" in words(page, "#standing")


@pytest.mark.parametrize("reader", [Reader("p"), Reader(), AUDITOR])
def test_a_player_may_move_after_an_expired_turn_only_where_silence_stands(show, reader):
    """The player stands where the chart would, so that only the mover is wrong."""
    table = single_table(on_silence="stand")
    while True:
        round_id, dealt = table.round_id, table.bet({"1": 100, "2": 100}).last
        totals = [event["total"] for event in dealt if "card" in event][3:5]
        if table.window["kind"] == "turn" and set(totals) <= {19, 20}:
            break
        if table.round_id == round_id:  # Two blackjacks end a round at once.
            play_out(table)
    found = find_round(enumerate(table.expire().act("stand", "2").lines, 1), Wanted("t", round_id))
    page = show(html := round_page(tell(found, reader, Period())))
    assert standing(page) == "verified"
    assert standing_of(page, data_in(html) | {"rules": {"on_silence": "chart"}}) == "faulty"
    assert [each.split(",")[0] for each in page.locator("#standing li").all_inner_texts()] == [
        "The player is asked again",
        "Hand 2 stands on " + words(page, "[data-hand='2'] .score"),
    ]


def test_the_pages_silent_moves_are_the_games_for_every_hand(show):
    hands = [
        Hand.of("1", [value + "S" for value in values])
        for count in (2, 3)
        for values in combinations_with_replacement("A23456789T", count)
    ]
    asked = [(hand, up + "S") for hand in hands if hand.total < 21 for up in "A23456789T"]
    moves = show(silent_page("chart")).evaluate(
        "all => all.map(([cards, up]) => new Hand('1', cards).silentMove(up))",
        [[hand.cards, up] for hand, up in asked],
    )
    assert moves == [silent_move(*each) for each in asked]
