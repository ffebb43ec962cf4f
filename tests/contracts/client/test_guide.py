"""The client's guide and reference: their examples run, and their names are the code's."""

import asyncio
import dataclasses
import re
import shlex
import subprocess
import sys
from typing import get_args

import pytest

from blackjack_contracts import Command, client
from blackjack_contracts.events import EVENT_MODELS
from tests.generate.manual import PUBLIC_MODULES
from tests.support.tools import ROOT, clean_environment

pytestmark = pytest.mark.long

GUIDE = (ROOT / "docs/integrating.md").read_text() + (ROOT / "docs/client-reference.md").read_text()


def blocks(language):
    return re.findall(rf"^```{language}\n(.*?)^```", GUIDE, re.MULTILINE | re.DOTALL)


FIRST_ROUND, ON_KAFKA, WITH_MONEY, THE_HELPER, RESUMING = blocks("python")


def run(example, folder):
    (folder / "first_round.py").write_text(FIRST_ROUND)
    (folder / "example.py").write_text(example)
    ended = subprocess.run(
        [sys.executable, "example.py"],
        cwd=folder,
        env=clean_environment(),
        capture_output=True,
        text=True,
        timeout=120,
    )
    assert ended.returncode == 0, ended.stderr
    return ended.stdout


def assert_settled(output):
    assert re.fullmatch(r"The table accepted place_bet\.\nStaked 1000, paid \d+\.\n", output)


def test_the_first_round_is_settled(tmp_path):
    assert_settled(run(FIRST_ROUND, tmp_path))


async def test_the_rounds_on_kafka_are_settled_and_can_be_played_again(casino, tmp_path):
    *set_up, serve = [shlex.split(line)[1:] for line in blocks("sh")[0].splitlines()]
    for arguments in set_up:
        assert (await casino.blackjack(*arguments, cwd=tmp_path)).returncode == 0
    assert serve[0] == "serve"
    await casino.serve(*serve[1:])
    ours = f'"{casino.connection.bootstrap}", "{casino.topics.prefix}"'
    on_kafka, with_money = (
        each.replace('"localhost:9092"', ours) for each in (ON_KAFKA, WITH_MONEY)
    )
    assert_settled(await asyncio.to_thread(run, on_kafka, tmp_path))
    balance = 0
    for _ in range(2):
        output = await asyncio.to_thread(run, with_money, tmp_path)
        staked, paid, printed = map(int, re.findall(r"\d+", output))
        balance += 10_000 - staked + paid
        assert staked >= 1500
        assert printed == balance


@pytest.mark.parametrize(
    ("example", "shown"),
    list(zip([THE_HELPER, RESUMING], blocks("text"), strict=True)),
    ids=["the helper", "resuming"],
)
def test_an_example_prints_what_the_guide_shows(example, shown, tmp_path):
    assert run(example, tmp_path) == shown


def test_every_module_with_public_names_is_in_the_guide():
    declared = {
        ".".join(source.relative_to(root).with_suffix("").parts).removesuffix(".__init__")
        for root in (ROOT / "contracts", ROOT / "services")
        for source in root.rglob("*.py")
        if "\n__all__ = " in source.read_text()
    }
    assert set(PUBLIC_MODULES) == declared


@pytest.mark.parametrize("name", sorted(set(client.__all__) - {"Answer", "Position", "TakeMoney"}))
def test_every_member_of_the_client_is_in_the_guide(name):
    class_ = getattr(client, name)
    members = set(vars(class_))
    if dataclasses.is_dataclass(class_):
        members |= {field.name for field in dataclasses.fields(class_)}
    named = set(re.findall(r"`(\w+)[`(]", GUIDE))
    assert {member for member in members if not member.startswith("_")} <= named


def test_each_games_diagram_names_only_real_messages():
    commands = {model.model_fields["type"].default for model in get_args(Command)}
    assert len(blocks("mermaid")) == 2
    for arrow, label in re.findall(r"(->>T|T-->>\w): (.*)", "".join(blocks("mermaid"))):
        named = set(re.findall(r"\w+", re.sub(r"\(.*?\)", "", label)))
        assert named <= (commands if arrow == "->>T" else EVENT_MODELS.keys())


def test_the_contracts_package_loads_no_client_service_or_kafka():
    code = "import sys, blackjack_contracts; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert not {"aiokafka", "blackjack", "blackjack_contracts.client"} & set(loaded)
