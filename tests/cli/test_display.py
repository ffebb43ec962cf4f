from blackjack.terminal.cards import cards_text, total_text


def test_cards_read_without_colour():
    assert cards_text(["TH", "AS", "2C", "KD"]).plain == "10♥ A♠ 2♣ K♦"


def test_totals_are_said_as_at_a_table():
    totals = [
        total_text(17, soft=True),
        total_text(21, soft=True),
        total_text(21, soft=True, blackjack=True),
        total_text(22),
    ]
    assert [total.plain for total in totals] == ["soft 17", "21", "blackjack", "22 bust"]
