"""The round page's `language` parameter."""

import re

from blackjack.api.evidence import LogAddress
from tests.api.test_evidence import data_of, one_round
from tests.notary.signing import KEY, signed
from tests.support.story import live_table


def test_a_page_is_in_the_language_asked_for_or_else_in_english(serve, tmp_path):
    table, path = one_round()
    earlier = LogAddress(str(signed(tmp_path, live_table().lines).log), KEY)
    for api in (serve(table.lines), serve(table.lines, log=earlier)):
        for tag, code in {None: "en", "it-IT": "it", "qq": "en", "../it": "en"}.items():
            page = api.get(f"{path}/page", player="p", language=tag)
            assert re.search('<html lang="(.*?)">', page)[1] == code
            assert ("mescolamento" in data_of(page)["audit"]["says"]) == (code == "it")
