import pytest

from blackjack.common.errors import CannotRun
from tests.reports.reporting import audit
from tests.support.forger import golden_lines


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("verify --head monday.txt", "from a file, use --heads"),
        ("verify --log log --log-key notary.pbu", "there is no such file"),
        ("verify --log log --log-key a.example+12+AB", "it is not an Ed25519 key"),
        ("verify --as-of soon", "'soon' is not a month"),
        ("report --period March", "'March' is not a month"),
        ("export --meta brand", "give --csv too"),
    ],
)
def test_a_mistaken_flag_is_refused_with_its_cause(arguments, cause):
    subcommand, *flags = arguments.split()
    done = audit(subcommand, golden_lines("solo"), *flags)
    assert (done.exit_code, done.stdout) == (2, "")
    assert cause in done.stderr


def test_an_export_of_json_lines_refuses_to_allow_gaps():
    with pytest.raises(CannotRun, match="--allow-gaps has no effect on JSON Lines"):
        audit("export", golden_lines("solo"), "--allow-gaps")
