"""docs/api.md: its first queries get the answers that it describes."""

import json
import re

from tests.api.serving import Stream, serving
from tests.support.tools import ROOT

GUIDE = (ROOT / "docs/api.md").read_text()


def test_the_first_queries_are_answered_as_shown(tmp_path):
    (record,) = re.findall(r"--record (\S+) &", GUIDE)
    (shown,) = re.findall(r"```json\n(.*?)```", GUIDE, re.DOTALL)
    tables, rounds, command, stream = re.findall(r"'localhost:8000(/v1/.*)'", GUIDE)
    with serving(f"sqlite:///{tmp_path}/api.db") as api:
        api.take((ROOT / record).read_bytes().splitlines())
        assert api.get(tables)["tables"] and api.get(rounds)["rounds"]
        assert api.get(command) == json.loads(shown)
        with api.http.stream("GET", stream) as response:
            assert next(iter(Stream(response)))["type"] == "table_opened"
