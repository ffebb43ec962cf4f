"""The alert rules, the dashboard and the manual name only what the service really has."""

import json
import re
import subprocess
from unittest.mock import Mock, create_autospec

import pytest
import yaml
from prometheus_client import Gauge, generate_latest

from blackjack.gateway.metrics import Metrics as GatewayMetrics
from blackjack.notary.metrics import GAUGES, witness_metrics
from blackjack.notary.witnesses.cosigning import Witness
from blackjack.notary.witnesses.options import WitnessAddress
from blackjack.record.follower.feeder import Feeder
from blackjack.record.follower.projection import Projection
from blackjack.serve import telemetry
from tests.generate.log_events import LOG_EVENTS
from tests.support.desk import Desk
from tests.support.manual import samples
from tests.support.tools import ROOT, program
from tests.support.witnesses import Cosigner

FOLDER = ROOT / "deploy" / "monitoring"
RULES = yaml.safe_load((FOLDER / "alerts.yml").read_text())["groups"][0]["rules"]
DASHBOARD = json.loads((FOLDER / "dashboard.json").read_text())
PANELS = [panel for panel in DASHBOARD["panels"] if panel["type"] != "row"]
PANEL_QUERIES = [target["expr"] for panel in PANELS for target in panel["targets"]]
ADDED_BY_PROMETHEUS = {"job", "instance"}


def promtool(*arguments, stdin=None):
    command = [program("promtool"), *arguments]
    done = subprocess.run(command, cwd=FOLDER, input=stdin, capture_output=True)
    assert done.returncode == 0, (done.stdout + done.stderr).decode()


@pytest.fixture(scope="module")
def exposition():
    """After a little of everything."""
    desk = Desk().open()
    desk.send(desk.bet("c1"), desk.bet("c2", currency="USD"), b"nonsense")
    while not any(event["type"] == "round_ended" for event in desk.events):
        desk.expire()
    desk.lag_behind(3)
    followers = Feeder("api", create_autospec(Projection, instance=True)).metrics.registry
    for name, meaning in GAUGES.items():
        Gauge(name, meaning, registry=followers)
    witness = Witness(WitnessAddress("http://never-asked.invalid", Cosigner().verifier))
    families = Mock(return_value=witness_metrics([witness]))
    followers.register(Mock(collect=families, describe=families))
    gateway = GatewayMetrics()
    gateway.wallet_seconds.labels("debit").observe(0.1)
    for collector in gateway.collectors:
        followers.register(collector)
    followers = followers.restricted_registry(
        sample.name
        for family in followers.collect()
        for sample in family.samples
        if "_process_" not in sample.name
    )
    return desk.metrics() + generate_latest(followers)


def test_promtool_accepts_the_rules_and_their_tests_pass():
    promtool("check", "config", "prometheus.yml")
    promtool("test", "rules", "alerts.test.yml")


def test_promtool_accepts_the_metrics(exposition):
    promtool("check", "metrics", stdin=exposition)


def test_promtool_accepts_each_panels_query(tmp_path):
    queries = [query.replace("$__rate_interval", "5m") for query in PANEL_QUERIES]
    rules = [{"record": f"panel:{number}", "expr": query} for number, query in enumerate(queries)]
    (tmp_path / "panels.yml").write_text(yaml.dump({"groups": [{"name": "p", "rules": rules}]}))
    promtool("check", "rules", tmp_path / "panels.yml")


@pytest.mark.parametrize("query", [rule["expr"] for rule in RULES[1:]] + PANEL_QUERIES)
def test_each_metric_label_and_value_that_a_query_names_exists(exposition, query):
    selectors = re.findall(r"(blackjack_\w+)(?:\{(.*?)\})?", query)
    assert selectors
    labels = set(ADDED_BY_PROMETHEUS)
    for name, matchers in selectors:
        series = [sample.labels for sample in samples(exposition) if sample.name == name]
        assert series, f"there is no {name}"
        labels |= series[0].keys()
        for label, values in re.findall(r'(\w+)=~?"(.*?)"', matchers):
            if label not in ADDED_BY_PROMETHEUS:
                assert set(values.split("|")) <= {each[label] for each in series}
    for grouping in re.findall(r"by \((.*?)\)", query):
        assert set(grouping.split(", ")) <= labels


def test_each_alert_has_a_test_and_an_entry_in_the_runbook():
    tests = yaml.safe_load((FOLDER / "alerts.test.yml").read_text())["tests"]
    fired = {
        case["alertname"]
        for test in tests
        for case in test["alert_rule_test"]
        if case["exp_alerts"]
    }
    entries = re.findall(r"^### (Blackjack\w+)$", (ROOT / "docs/runbook.md").read_text(), re.M)
    assert {rule["alert"] for rule in RULES} == fired == set(entries)
    for rule in RULES:
        assert rule["annotations"]["runbook"] == f"docs/runbook.md#{rule['alert'].lower()}"


def sources():
    return "".join(path.read_text() for path in (ROOT / "services").rglob("*.py"))


def test_each_entry_that_an_error_points_to_is_in_the_manual():
    named = set(re.findall(r"'([\w ]+)' in (docs/[\w-]+\.md)", sources()))
    assert {"Lost offsets", "Lost key"} <= {heading for heading, _ in named}
    for heading, page in named:
        assert heading in re.findall(r"^#+ (.*)$", (ROOT / page).read_text(), re.M), page


def test_the_manual_lists_every_log_event():
    ways = r'\.(?:info|warning|error|critical)\(\s*|"event": |log_error\(|_answer\('
    in_code = set(re.findall(rf'(?:{ways})"([a-z]+(?:_[a-z]+)*)"', sources()))
    in_code |= {"library_log", *telemetry._MILESTONES, *telemetry._FLOOD_PRONE.values()}
    assert in_code == LOG_EVENTS.keys()
