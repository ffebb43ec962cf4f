"""The AsyncAPI document is whole, and a public validator accepts it."""

import json
import shutil
import subprocess
from pathlib import Path

import pytest

from blackjack_contracts import Topics
from blackjack_contracts.asyncapi import document
from tests.generate import schemas
from tests.support.tools import ROOT, program

pytestmark = pytest.mark.long

VALIDATOR = Path(__file__).with_name("validator")


def test_the_document_has_every_topic_under_the_prefix_asked_for():
    for topics in (Topics(), Topics("casino")):
        addresses = [channel["address"] for channel in document(topics)["channels"].values()]
        assert sorted(addresses) == sorted(topics.all)


def test_each_command_is_on_its_own_topic():
    channels = {name: set(each["messages"]) for name, each in document()["channels"].items()}
    actions = {"hit", "stand", "double", "split", "insure", "surrender", "decline"}
    assert channels["bets"] == {"place_bet", "cancel_bet", "withdraw", "expire"}
    assert channels["actions"] == actions | {"show_table", "expire"}
    assert channels["control"] == {
        "open_table",
        "reopen_table",
        "set_rules",
        "close_table",
        "void_round",
    }


def fields_in(node):
    if isinstance(node, dict):
        yield from node.get("properties", {}).items()
        node = list(node.values())
    if isinstance(node, list):
        for each in node:
            yield from fields_in(each)


def test_every_field_has_a_description():
    fields = list(fields_in([document(), schemas.command_schema(), schemas.event_schema()]))
    assert {"ref", "price", "first_bytes", "surrender_prices"} <= {name for name, _ in fields}
    assert [name for name, schema in fields if not schema.get("description")] == []


@pytest.fixture(scope="module")
def validate(tmp_path_factory):
    node, folder = program("node"), tmp_path_factory.mktemp("asyncapi") / "validator"
    shutil.copytree(VALIDATOR, folder, ignore=shutil.ignore_patterns("node_modules"))
    subprocess.run([program("npm"), "ci", "--prefer-offline"], cwd=folder, check=True, timeout=400)

    def faults(text):
        command = [node, "validate.mjs"]
        return json.loads(subprocess.check_output(command, cwd=folder, input=text, timeout=180))

    return faults


def test_the_asyncapi_parser_finds_no_error_and_no_warning(validate):
    assert validate((ROOT / "contracts" / "asyncapi.json").read_bytes()) == []


def test_the_asyncapi_parser_would_notice_a_fault(validate):
    broken = document()
    broken["operations"]["send-events"]["action"] = "publish"
    faults = validate(json.dumps(broken).encode())
    assert ["operations", "send-events", "action"] in [fault["path"] for fault in faults]
