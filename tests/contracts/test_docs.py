"""The examples in docs/contract.md run: its commands, its shuffle, and its round with kcat."""

import asyncio
import itertools
import json
import re
import subprocess

from blackjack.engine.config import full_rules
from blackjack_contracts import RuleChoices, parse_command, partition_of
from tests.support.records import play_record
from tests.support.tools import ROOT, clean_environment, json_lines, program

CONTRACT = (ROOT / "docs" / "contract.md").read_text()


def code_blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page, re.MULTILINE | re.DOTALL)


def test_each_rules_description_gives_its_default():
    for mode in ("live", "single"):
        for rule, default in full_rules(mode, None).items():
            if rule != "surrender_prices":
                said = RuleChoices.model_fields[rule].description
                assert re.search(rf" {default}( at a {mode} table|\.$)", said), rule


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
    recipe = "".join(code_blocks(CONTRACT, "sh"))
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
