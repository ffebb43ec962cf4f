"""The manual's session, run as it is written."""

import re
import shlex
import subprocess
from contextlib import ExitStack

import pytest

from tests.support.tools import BLACKJACK, ROOT, clean_environment
from tests.support.witnesses import litewitness

PAGE = (ROOT / "docs/signed-log.md").read_text()
WITNESS_URL, WITNESS_TIME = "http://127.0.0.1:7380", re.escape("2027-01-15 08:00:00")


@pytest.mark.long
def test_the_commands_print_what_the_manual_shows(tmp_path, capsys):
    session = "".join(re.findall("```console\n(.*?)```", PAGE, re.S))
    steps = re.split(r"^\$ blackjack ", session, flags=re.M)[1:]
    (tmp_path / "tests").symlink_to(ROOT / "tests")
    assert len(steps) == 9
    with ExitStack() as stack:
        for step in steps:
            command, _, shown = step.partition("\n")
            if "--witness " in command:
                log_key = (tmp_path / "notary.pub").read_text().strip()
                witness = stack.enter_context(litewitness(log_key))
                (tmp_path / "witness.pub").write_text(witness.key)
                assert WITNESS_URL in command
                command = command.replace(WITNESS_URL, witness.url)
            line = f"{shlex.join(BLACKJACK)} {command}"
            said = subprocess.check_output(line, shell=True, cwd=tmp_path, env=clean_environment())
            pattern = ".*".join(map(re.escape, shown.split("…\n")))
            assert re.fullmatch(pattern.replace(WITNESS_TIME, r"[\d :-]{19}"), said.decode(), re.S)

    given = {"receipt": "anna.tlog-proof", "log_key": "notary.pub", "witness_key": "witness.pub"}
    example = re.search("```python\n(.*?)```", PAGE, re.S)[1]
    exec(example, {name: (tmp_path / file).read_text() for name, file in given.items()})
    assert "witness.example/one had seen it by" in capsys.readouterr().out
