from blackjack.common.terminal.cards import cards_text, total_text
from blackjack_contracts.client import HandView


def test_cards_read_without_colour():
    assert cards_text(["TH", "AS", "2C", "KD"]).plain == "10♥ A♠ 2♣ K♦"


def test_totals_are_said_as_at_a_table():
    hands = ("AS 6S", "AS 5S 5S", "AS KS", "KS 2S KS")
    totals = [total_text(HandView("1", cards.split())) for cards in hands]
    assert [total.plain for total in totals] == ["soft 17", "21", "blackjack", "22 bust"]
