"""The manual stays true: its links lead somewhere, and its tables and tests are the code's."""

import os
import re
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from blackjack.main import blackjack
from tests.generate.contracts import generated_files
from tests.generate.manual import generated_pages
from tests.playground.running_up import Up
from tests.support import tools
from tests.support.tools import ROOT, clean_environment

PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted((ROOT / "docs").glob("*.md"))]
GUARANTEES = (ROOT / "docs" / "guarantees.md").read_text()
START = (ROOT / "docs" / "start.md").read_text()


def anchors_of(page):
    headings = re.findall(r"^#+ (.*)", page.read_text(), re.MULTILINE)
    return {re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_every_link_leads_somewhere(page):
    for file, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / file if file else page
        assert target.exists(), file
        assert not anchor or anchor in anchors_of(target), f"{file}#{anchor}"


def test_the_readme_lists_every_page():
    assert all(f"({page.relative_to(ROOT)})" in PAGES[0].read_text() for page in PAGES[1:])


def test_every_test_that_holds_a_guarantee_exists():
    named = re.findall(r"`([\w/]+/test_\w+\.py)(?:::(\w+))?`", GUARANTEES)
    assert len(named) > 9
    for file, test in named:
        assert f"def {test or 'test_'}" in (ROOT / "tests" / file).read_text(), test


def test_no_generated_file_or_table_has_drifted():
    made = dict([*generated_files(ROOT), *generated_pages(ROOT, blackjack)])
    paths = {*made, *ROOT.glob("contracts/schemas/*"), *ROOT.glob("contracts/examples/*/*")}
    drifted = [path.name for path in paths if path.read_text(encoding="utf-8") != made.get(path)]
    assert drifted == [], "run: make generate"


def test_the_first_guides_pipe_example_runs(tmp_path):
    (example,) = re.findall(r"```sh\n(echo .*?)```", START, re.DOTALL)
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    run = subprocess.run(
        ["sh", "-ec", example], cwd=tmp_path, env=clean_environment(PATH=path), capture_output=True
    )
    assert run.returncode == 0, run.stderr
    assert b'"round_opened"' in run.stdout and b"PASS" in run.stdout


@pytest.mark.long
async def test_the_first_guides_casino_passes_its_audit(tmp_path):
    (start,) = re.findall(r"^blackjack up (.*)", START, re.MULTILINE)
    (audit,) = re.findall(r"^blackjack (audit verify casino.*)", START, re.MULTILINE)
    casino = Up(tmp_path, *start.split(), "--embedded")
    try:
        assert (await (await casino.ready()).guest.bet()).status_code == 200
        await casino.guest.stand_to_the_end()
        assert casino.ends(signal.SIGINT) == 0
    finally:
        await casino.close()
    done = tools.blackjack(*audit.split(), cwd=tmp_path)
    assert done.returncode == 0, done.stdout + done.stderr
    assert f"`{done.stdout.decode().splitlines()[-1]}`" in START
