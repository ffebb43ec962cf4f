"""The manual's session, run as it is written."""

import re
import shlex
import subprocess

import pytest

from tests.support.tools import BLACKJACK, ROOT, clean_environment


@pytest.mark.long
def test_the_commands_print_what_the_manual_shows(tmp_path):
    page = (ROOT / "docs/signed-log.md").read_text()
    steps = re.split(
        r"^\$ blackjack ", re.search("```console\n(.*?)```", page, re.S)[1], flags=re.M
    )
    (tmp_path / "tests").symlink_to(ROOT / "tests")
    assert len(steps) == 6
    for step in steps[1:]:
        command, _, shown = step.partition("\n")
        line = f"{shlex.join(BLACKJACK)} {command}"
        said = subprocess.check_output(line, shell=True, cwd=tmp_path, env=clean_environment())
        assert re.fullmatch(".*".join(map(re.escape, shown.split("…\n"))), said.decode(), re.S)
