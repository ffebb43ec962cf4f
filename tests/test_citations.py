"""Every page and heading of the manual that a message, a comment or an alert cites exists."""

import re

import pytest

from tests.support.tools import ROOT

SUFFIXES = {".py", ".js", ".html", ".css", ".yml", ".yaml", ".json", ".toml", ".sh", ""}

# As in "docs/runbook.md", "docs/runbook.md#an-anchor" or "see 'A heading' in docs/runbook.md".
CITATION = re.compile(r"(?:(?:'([^'\n]+)'|(Blackjack\w+)) in )?(docs/[\w-]+\.md)(?:#([\w-]+))?")
CONTINUATION = re.compile(r'"\n\s*f?"|\n\s*(?:#|//)? ?')  # A citation may run over a line's end.


def anchor_of(heading):
    return re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-")


def broken_citations(text):
    joined = CONTINUATION.sub(lambda end: "" if end[0].startswith('"') else " ", text)
    for citation in CITATION.finditer(joined):
        heading, alert, name, anchor = citation.groups()
        page, wanted = ROOT / name, anchor or anchor_of(heading or alert or "")
        if not page.is_file():
            yield citation[0]
            continue
        headings = re.findall(r"^#+ (.*)", page.read_text(encoding="utf-8"), re.MULTILINE)
        if wanted and wanted not in map(anchor_of, headings):
            yield citation[0]


@pytest.mark.parametrize("folder", ["services", "contracts", "deploy"])
def test_every_cited_page_and_heading_exists(folder):
    files = [f for f in (ROOT / folder).rglob("*") if f.is_file() and f.suffix in SUFFIXES]
    texts = {str(f.relative_to(ROOT)): f.read_text("utf-8", errors="replace") for f in files}
    assert any(map(CITATION.search, texts.values()))
    assert [(name, each) for name in texts for each in broken_citations(texts[name])] == []


@pytest.mark.parametrize(
    "text",
    [
        "See docs/no-such-page.md.",
        "runbook: docs/runbook.md#no-such-anchor",
        "See 'No such heading' in docs/runbook.md.",
        "See BlackjackNoSuchAlert in docs/runbook.md.",
        '"See \'No such heading\' "\n    "in docs/runbook.md."',
        "# See 'No such heading' in\n# docs/runbook.md.",
    ],
)
def test_a_broken_citation_is_found(text):
    assert len(list(broken_citations(text))) == 1
