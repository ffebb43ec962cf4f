"""The guides for auditors, support and finance show what their commands really print."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support.tools import ROOT, clean_environment


def examples_in(page):
    """Each command of the page's console blocks, with the output that is shown for it."""
    text = (ROOT / "docs" / page).read_text(encoding="utf-8")
    blocks = "".join(re.findall(r"```console\n(.*?)```", text, re.DOTALL)).replace("\\\n", "")
    return [example.split("\n", 1) for example in re.split(r"^\$ ", blocks, flags=re.M)[1:]]


@pytest.mark.parametrize("page", ["auditing.md", "disputes.md", "reports.md"])
def test_the_guide_can_be_followed_from_top_to_bottom(page, tmp_path):
    (tmp_path / "tests").symlink_to(ROOT / "tests")
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    examples = examples_in(page)
    assert len(examples) >= 3
    for command, shown in examples:
        run = subprocess.run(
            ["sh", "-ec", command],
            cwd=tmp_path,
            env=clean_environment(PATH=path),
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            encoding="utf-8",
            timeout=120,
        )
        assert run.returncode == (1 if "FAIL" in shown else 0), (command, run.stdout)
        unread = run.stdout
        for passage in filter(None, shown.split("…\n")):
            assert passage in unread, command
            unread = unread.partition(passage)[2]
