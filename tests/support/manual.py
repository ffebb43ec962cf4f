"""What the manual promises of logs and metrics, for tests to hold the service to it."""

from prometheus_client.parser import text_string_to_metric_families

from tests.generate.log_events import LOG_EVENTS


def assert_documented(lines):
    for line in lines:
        always = {"event", "level", "timestamp"}
        assert always <= line.keys() <= {*always, *LOG_EVENTS[line["event"]].fields.split()}, line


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
