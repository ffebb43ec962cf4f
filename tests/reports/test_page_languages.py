"""The round page in other languages, in a real browser."""

import json
import re

import pytest

from blackjack.notary.signed_log.reader import SignedLog
from blackjack.notary.signed_log.receipts import make_receipt
from blackjack.record.period import Period
from blackjack.record.rounds import read_rounds
from blackjack.record.search import Wanted, find_round
from blackjack.reports.explain import language, signed
from blackjack.reports.explain.language import words_of
from blackjack.reports.explain.narrator import Reader
from blackjack.reports.explain.page import round_page
from blackjack.reports.explain.story import tell
from tests.notary import signing
from tests.reports.reporting import play_out
from tests.reports.rounds import HOSTILE, SPELT_OUT, hostile_events, story_of
from tests.reports.test_round_page import EDITS, data_in, show, standing, with_data, words  # noqa: F401
from tests.support.browser import browser, open_page, scrolls_sideways  # noqa: F401
from tests.support.forger import first, golden_events, golden_lines, rechained
from tests.support.modern_crowd import ModernCrowd
from tests.support.records import play_record
from tests.support.story import live_table, single_table

SMALL_PHONE = {"width": 360, "height": 740}
ANNAS_STORY = story_of(golden_lines("roma"), player="anna")
# All that a page shows or reads aloud, hidden parts too, but not the record's own ids and seeds.
ALL_TEXT = """() => {
    const copy = document.body.cloneNode(true);
    copy.querySelectorAll("script, code, bdi, [lang=en]").forEach((each) => each.remove());
    const texts = [document.title], walker = document.createTreeWalker(copy, NodeFilter.SHOW_TEXT);
    while (walker.nextNode()) texts.push(walker.currentNode.data);
    for (const each of copy.querySelectorAll("[aria-label], [title]"))
        texts.push(each.ariaLabel ?? each.title);
    return texts.join(" ");
}"""


def words_in(text):
    return set(re.findall(r"\b[^\W\d_]{2,}\b", re.sub(r"\{\w+\}", "", text).lower()))


def not_italian(page, story):
    """Return each word on the page that is neither in it.toml nor a name from the record."""
    events = story.round.events
    commands = [event.get("command") or {} for event in events]
    own = [story.round.table, story.reader.player, "UTC"]
    own += [event.get("cause") for event in events if event.get("player") == story.reader.player]
    own += [command.get(name) for command in commands for name in ("id", "ref", "meta", "currency")]
    own += [step.fact.get(name) for step in story.steps if step.fact for name in ("id", "currency")]
    known = words_in(" ".join([*words_of("it").values(), *map(str, filter(None, own))]))
    return words_in(page.evaluate(ALL_TEXT)) - known


def record_with_a_late_double():
    table = single_table().bet({"1": 100, "2": 100})
    named = {"round_id": table.round_id}
    return play_out(table).act("double", "1", amount=100, **named).lines


def rounds_with_something_new(lines, seen):
    """Yield a round and its reader, if its page has a kind of step or payout not yet in `seen`."""
    for round_ in read_rounds(enumerate(lines, 1)):
        found = find_round(enumerate(lines, 1), Wanted(round_.table, round_.id))
        for player in (*[event["player"] for event in round_.of("bet_placed")], None):
            story = tell(found, Reader(player), Period())
            facts = [step.fact for step in story.steps if step.fact]
            kinds = {story.mode, story.judgement.key, *(step.said.key for step in story.steps)}
            kinds |= {fact["why"] for fact in facts if "why" in fact}
            kinds |= {line.kind for paid in story.payouts for line in paid.lines}
            kinds |= {line.outcome for paid in story.payouts for line in paid.lines}
            if kinds - seen:
                seen |= kinds
                yield found, story


@pytest.mark.long
def test_italian_pages_of_both_games_verify_and_have_no_english(show, tmp_path):
    seen = set()
    crowded = play_record(kind=ModernCrowd, rounds=15, silence=0.2, mischief=0.15).lines
    for number, lines in enumerate((golden_lines(), crowded, record_with_a_late_double())):
        log = signing.signed(tmp_path / str(number), lines)
        for found, story in rounds_with_something_new(lines, seen):
            receipt, player = None, story.reader.player
            if player and story.round.ended:
                receipt = make_receipt(found.extract(), player, SignedLog(str(log.log))).decode()
            page = show(round_page(story, receipt, log.key, language="it"), SMALL_PHONE)
            assert (standing(page), not_italian(page, story)) == (story.standing, set())
            assert not scrolls_sideways(page)
    assert seen >= {"live", "single", "split", "double", "insurance", "surrender", "blackjack"}
    assert seen >= {"void", "window_closed", "late", "told.expired.chart", "audit.no_end"}


def test_an_italian_page_tells_the_result_and_the_refusal(show):
    page = show(round_page(ANNAS_STORY, language="it-IT"))
    assert (page.get_attribute("html", "lang"), page.title()) == ("it", "Partita 1 al tavolo roma")
    assert words(page, "#result").startswith("Hai vinto 20,00 EUR Hai puntato 20,00 EUR e hai")
    assert words(page, "#standing span").startswith("Il tuo browser ha appena verificato")
    assert words(page, "#refused") == (
        "20:01:44 La tua richiesta «raddoppia» da 20,00 EUR per la mano 2 (codice r7) è stata "
        "rifiutata: il tempo per rispondere era scaduto. Il denaro addebitato va restituito. "
        "(ricevuta alle 20:01:44.016)"
    )


def test_the_search_for_english_finds_it(show):
    assert {"dealer", "hand", "previous"} < not_italian(show(round_page(ANNAS_STORY)), ANNAS_STORY)


@pytest.mark.parametrize(
    ("tag", "stake", "insurance"),
    [
        (None, "24,691.00 EUR", "hand 1 for 12,345.50 EUR"),
        ("it", "24.691,00 EUR", "la mano 1 (12.345,50 EUR)"),
        ("fi-FI", "24 691,00 EUR", "hand 1 for 12 345,50 EUR"),
        ("qq", "24,691.00 EUR", "hand 1 for 12,345.50 EUR"),
    ],
)
def test_every_amount_is_in_the_readers_locale(show, tag, stake, insurance):
    table = live_table("T T T A 9 9 9 K", max_stake=5_000_000).bet({"1": 2_469_100})
    page = show(round_page(story_of(play_out(table).lines, player="p"), language=tag))
    assert stake in words(page, ".chip")
    assert stake in words(page, "#steps")
    assert insurance in words(page, "#steps")


def test_a_currency_without_known_decimals_is_named_in_italian(show):
    table = single_table().close().open(table="b", currency="BTC")
    table.bet({"1": 100, "2": 100}, table="b", currency="BTC").void(table="b")
    page = show(round_page(story_of(table.lines, "b", player="p"), language="it"))
    assert "Hai puntato 200 unità minime di BTC" in words(page, "#result")


@pytest.mark.long
def test_what_the_browser_or_the_log_finds_is_told_in_italian(show):
    html = round_page(ANNAS_STORY, language="it")
    for change in EDITS.values():
        change(data := data_in(html))
        page = show(with_data(html, data))
        assert (standing(page), not_italian(page, ANNAS_STORY)) == ("faulty", set())
    page = show(round_page(signed.NOT_SIGNED_YET.applied_to(ANNAS_STORY), language="it"))
    assert (standing(page), not_italian(page, ANNAS_STORY)) == ("unproved", set())
    assert "non è ancora stata firmata" in words(page, "#standing")


def test_a_players_findings_are_in_italian_and_an_auditors_are_marked_as_english(show):
    events = golden_events("roma")
    paid = first(events, "player_settled", player="anna")
    paid["payout"] = paid["lines"][0]["payout"] = 2000
    page = show(round_page(story_of(rechained(events), player="anna"), language="it"))
    assert words(page, "#standing ul") == (
        "Per la mano 2 (puntata) il pagamento è di 20,00 EUR, ma le regole prevedono 40,00 EUR."
    )
    page = show(round_page(story := story_of(rechained(events)), language="it"))
    assert page.locator("#standing [lang=en]").all_inner_texts() == list(map(str, story.findings))
    assert words(page, "#standing li >> nth=-1").startswith("In inglese: ")


def test_a_name_is_never_read_as_markup_or_as_a_placeholder(show):
    page = show(round_page(story_of(rechained(hostile_events()), player=HOSTILE), language="it"))
    assert (page.locator("img").count(), SPELT_OUT in words(page, "#refused")) == (0, True)
    table = live_table().bet({"1": 100}, "{stakes}", meta={"a": "{time}"})
    table.void(by="{reason}", reason="{operator}")
    steps = words(show(round_page(story_of(table.lines), language="it")), "#steps")
    assert "{stakes} punta 1,00 EUR sulla mano 1. (a {time})" in steps
    assert "su disposizione di {reason}: {operator}." in steps


def test_a_third_language_is_one_more_file(show, tmp_path, monkeypatch):
    """Its words are the English ones, with each letter replaced by ж, and markup after them."""

    def translated(text):
        return re.sub(r"(\{\w+\})|[A-Za-z]", lambda found: found[1] or "ж", text) + "<'&\">"

    folder, english = tmp_path / "languages", words_of("en")
    folder.mkdir()
    lines = [f"{key} = {json.dumps(translated(text))}" for key, text in english.items()]
    (folder / "qtz.toml").write_text("\n".join(lines), encoding="utf-8")
    monkeypatch.setattr(language, "_FOLDER", folder)
    log = signing.signed(tmp_path, golden_lines())
    receipt = log.receipt("roma", 1, "anna").decode()
    page = show(round_page(ANNAS_STORY, receipt, log.key, language="qtz"))
    assert (standing(page), page.get_attribute("html", "lang")) == ("verified", "qtz")
    latin = {word for word in words_in(page.evaluate(ALL_TEXT)) if word.isascii()}
    assert latin == {"blackjack", "eur", "roma", "utc"}
    assert page.get_attribute("#back", "aria-label") == translated("Previous step")
