import pytest

from blackjack.audit.cli.verify_receipt import receipt_lines
from blackjack_contracts.receipts import check_receipt
from tests.notary.signing import KEY, signed
from tests.support.forger import golden_lines


@pytest.mark.parametrize(
    ("table", "round_", "player", "said"),
    [
        ("roma", 1, "anna", 'Only an auditor can check that the player\'s seed, "lucky 7"'),
        ("roma", 3, "bruno", "The player gave no seed. Only an auditor can tell"),
        ("roma", 3, "anna", "The house committed to its seed"),  # Her bets were refused.
        ("napoli", 1, "napoli-p0", 'The player\'s seed, "5d3120a7", stirred'),
        ("solo", 1, "carla", "The player gave no seed, so the house alone shuffled."),
    ],
)
def test_a_receipt_claims_no_client_seed_that_it_does_not_prove(
    tmp_path, table, round_, player, said
):
    receipt = signed(tmp_path, golden_lines(table)).receipt(table, round_, player)
    *_, before_the_verdict, _ = receipt_lines(check_receipt(receipt, KEY))
    assert before_the_verdict.startswith(said)
