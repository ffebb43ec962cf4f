"""The guide's first steps, run as they are written."""

import re
import shlex

import pytest

from tests.support.tools import ROOT, blackjack

PAGE = (ROOT / "docs/archive.md").read_text()


@pytest.mark.long
def test_the_trial_prints_what_the_guide_shows(tmp_path):
    trial = PAGE.partition("## Trying it on a file")[2].partition("\n## ")[0]
    demo, write, verify = (shlex.split(each) for each in re.findall("^blackjack (.*)", trial, re.M))
    assert blackjack(*demo, cwd=tmp_path).returncode == 0
    count = len((tmp_path / "events.jsonl").read_bytes().splitlines())
    first, again = re.findall("```text\n(.*?)```", trial, re.S)
    for shown in (first, again):
        assert blackjack(*write, cwd=tmp_path).stdout.decode() == shown.replace("446", f"{count:,}")
    assert blackjack(*verify, cwd=tmp_path).stdout.endswith(b"PASS: no fault found.\n")
