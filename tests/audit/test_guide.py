import re

import pytest

from tests.support.tools import ROOT, blackjack

GUIDE = (ROOT / "docs" / "disputes.md").read_text(encoding="utf-8")
EXAMPLES = re.findall(r"```console\n\$ blackjack (.*?)\n(.*?)```", GUIDE, re.DOTALL)


@pytest.mark.parametrize(("arguments", "shown"), EXAMPLES, ids=["verify", "round"])
def test_the_guide_shows_what_is_really_printed(arguments, shown):
    in_checkout = [ROOT / word if "/" in word else word for word in arguments.split()]
    printed = blackjack(*in_checkout).stdout.decode()
    for passage in shown.split("…\n"):
        assert passage in printed
