"""What docs/monitoring.md promises, for tests to hold the service to it."""

import re

from prometheus_client.parser import text_string_to_metric_families

from tests.support.tools import ROOT


def table_under(page, heading):
    """The first table after the heading: for each row, the `names` in each cell."""
    text = (ROOT / "docs" / page).read_text().partition(f"# {heading}\n")[2]
    rows = re.search(r"(^\|.*\n)+", text, re.MULTILINE)[0].splitlines()[2:]
    return [[re.findall(r"`([^`]+)`", cell) for cell in row.split("|")[1:-1]] for row in rows]


def documented_events():
    rows = table_under("monitoring.md", "Log events")
    return {event: set(fields) for events, _, fields, _ in rows for event in events}


def assert_documented(lines):
    events = documented_events()
    for line in lines:
        assert line.keys() >= {"event", "level", "timestamp"}
        assert line.keys() - {"event", "level", "timestamp"} <= events[line["event"]], line


def samples(exposition):
    families = text_string_to_metric_families(exposition.decode())
    return [sample for family in families for sample in family.samples]


def total(exposition, name, **labels):
    """The sum of a metric's series that have these labels."""
    return sum(
        sample.value
        for sample in samples(exposition)
        if sample.name == f"blackjack_{name}" and labels.items() <= sample.labels.items()
    )
