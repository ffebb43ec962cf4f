"""docs/contract.md is true to the code, and the recipe in docs/kcat.md plays a round."""

import asyncio
import itertools
import json
import re
import subprocess
from typing import get_args

from blackjack.engine.config import full_rules
from blackjack_contracts import RuleChoices, Topics, parse_command, partition_of
from blackjack_contracts.commands import COMMAND_MODELS, BaseCommand
from blackjack_contracts.events import EVENT_MODELS, BaseEvent, SettlementLine
from blackjack_contracts.fields import Reason, WindowKind
from tests.support.records import play_record
from tests.support.tools import ROOT, clean_environment, json_lines, program

CONTRACT = (ROOT / "docs" / "contract.md").read_text()


def code_blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page, re.MULTILINE | re.DOTALL)


def table_under(heading, number=0):
    """A table of the page, by each name in its first column."""
    section = re.split(rf"^#+ {heading}\n", CONTRACT, flags=re.MULTILINE)[1]
    rows = re.findall(r"(?:^\|.*\n)+", section, re.MULTILINE)[number].splitlines()[2:]
    cells = [row.split("|")[1:-1] for row in rows]
    return {name: rest for first, *rest in cells for name in names_in(first)}


def names_in(cell):
    return set(re.findall(r"`([^`]+)`", cell))


def test_the_page_lists_each_command_with_its_fields():
    listed = table_under("Commands")
    assert listed.keys() == COMMAND_MODELS.keys()
    for name, (needs, may_have, _) in listed.items():
        fields = COMMAND_MODELS[name].model_fields
        own = fields.keys() - BaseCommand.model_fields.keys() - {"type"}
        assert names_in(needs) == {field for field in own if fields[field].is_required()}
        assert names_in(needs) | names_in(may_have) == own


def test_the_page_lists_each_event_with_its_fields():
    envelope, listed = table_under("Events").keys(), table_under("Events", 1)
    assert envelope == BaseEvent.model_fields.keys() | {"type"}
    assert {name: names_in(row[0]) for name, row in listed.items()} == {
        name: model.model_fields.keys() - envelope for name, model in EVENT_MODELS.items()
    }


def test_the_page_lists_every_topic_window_and_reason():
    host = "".join(path.read_text() for path in (ROOT / "services/blackjack/runtime").glob("*.py"))
    assert table_under("Topics").keys() == set(Topics().all)
    assert table_under("Windows").keys() == set(get_args(WindowKind))
    assert table_under("Settlement").keys() == SettlementLine.model_fields.keys()
    assert table_under("Rejections").keys() == set(get_args(Reason))
    assert table_under("Dead letters").keys() == set(re.findall(r'\bRefusal\(\s*"(\w+)"', host))


def test_the_page_gives_each_rule_its_default():
    listed = table_under("Rules")
    assert listed.keys() == RuleChoices.model_fields.keys()
    for mode in ("live", "single"):
        for rule, default in full_rules(mode, None).items():
            if rule != "surrender_prices":
                assert re.search(rf" {default}( {mode}| $)", listed[rule][0]), rule


def test_the_commands_on_the_page_are_accepted():
    (block,) = code_blocks(CONTRACT, "json")
    kinds = [parse_command(line).type for line in block.splitlines()]
    assert kinds == ["open_table", "place_bet", "double"]


def test_the_shuffle_on_the_page_deals_the_cards_of_a_real_round():
    (source,), page = code_blocks(CONTRACT, "python"), {}
    exec(source, page)
    events = play_record(modes={"roma": "live"}, rounds=1).events
    client_seeds, dealt, (seed,) = (
        [event[field] for event in events if field in event]
        for field in ("client_seed", "card", "seed")
    )
    shoe = page["cards"](bytes.fromhex(seed), client_seeds, 6)
    assert len(dealt) >= 8
    assert list(itertools.islice(shoe, len(dealt))) == dealt


async def test_the_kcat_recipe_plays_a_round_through_another_partitioner(casino):
    program("kcat"), program("jq")
    recipe = "".join(code_blocks((ROOT / "docs" / "kcat.md").read_text(), "sh"))
    await casino.serve()
    shown = await asyncio.to_thread(
        subprocess.check_output,
        ["sh", "-eu", "-c", recipe],
        env=clean_environment(**casino.environment),
        timeout=240,
    )
    *cards, result = json_lines(shown)
    events = [json.loads(record.value) for record in await casino.read(casino.topics.events)]
    (settled,) = [event for event in events if event["type"] == "player_settled"]
    assert result == {"player": "p7", "staked": 1000, "payout": settled["payout"]}
    assert [each["card"] for each in cards] == [each["card"] for each in events if "card" in each]
    assert "void" not in {line["outcome"] for line in settled["lines"]}
    assert events[-1]["type"] == "table_closed"
    # The bet stands where kcat put it, and again where the service forwarded it.
    places = {record.partition for record in await casino.read(casino.topics.bets)}
    assert places > {partition_of("venezia", casino.partitions)}
