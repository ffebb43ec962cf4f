"""A new rule gets its flag, and is shown, with no edit in ops/."""

import json
from typing import Annotated, Literal

import click
import pytest
from click.testing import CliRunner
from pydantic import Field

from blackjack.ops.cli.rule_flags import rule_option, rule_options, rules_given
from blackjack.ops.cli.table import command
from blackjack.ops.cli.table_output import print_table
from blackjack_contracts import Rules, parse_event
from blackjack_contracts.rules import RULES
from tests.support.story import live_table, single_table


def parsed(options, *arguments):
    @click.command()
    @options
    def echo(**flags):
        click.echo(json.dumps(rules_given(flags)))

    result = CliRunner().invoke(echo, arguments)
    return json.loads(result.stdout) if result.exit_code == 0 else result.stderr


@pytest.mark.parametrize("name", ["open", "set"])
def test_every_rule_has_a_flag(name):
    assert {option.name for option in command.commands[name].params} >= RULES.keys()


@pytest.mark.parametrize(
    ("allowed", "arguments", "value"),
    [
        (Annotated[int, Field(ge=0)], ["--new-rule", "0"], 0),
        (bool, ["--new-rule"], True),
        (bool, ["--no-new-rule"], False),
        (Literal["hit", "stand"], ["--new-rule", "hit"], "hit"),
        (Annotated[str, Field(max_length=9)], ["--new-rule", "17"], "17"),
        (dict[str, int], ["--new-rule", '{"pair": 11}'], {"pair": 11}),
    ],
)
def test_a_rule_of_any_type_is_set_by_its_flag_and_else_left_out(allowed, arguments, value):
    option = rule_option("new_rule", allowed, "Its meaning.")
    assert parsed(option, *arguments) == {"new_rule": value}
    assert parsed(option) == {}


def test_also_names_every_further_currency_or_none():
    assert parsed(rule_options) == {}
    assert parsed(rule_options, "--also", "none") == {"currencies": {}}
    assert parsed(rule_options, "--also", "JPY:1:2", "--also", "USD:3:4:5")["currencies"] == {
        "JPY": {"min_stake": 1, "max_stake": 2},
        "USD": {"min_stake": 3, "max_stake": 4, "max_round_stake": 5},
    }
    assert "twice" in parsed(rule_options, "--also", "JPY:1:2", "--also", "JPY:3:4")
    assert "CODE:MIN:MAX" in parsed(rule_options, "--also", "JPY")


def test_show_lists_a_rule_that_it_has_no_words_for(capsys):
    class LaterRules(Rules):
        new_rule: str

    story = live_table()
    story.show()
    shown = parse_event(story.lines[-1])
    rules = LaterRules(**shown.rules.model_dump(), new_rule="hit")
    print_table(shown.model_copy(update={"rules": rules}), as_json=False)
    terms = "6 decks, 10 s to decide, 15 s to bet, up to 5000 bettors, new_rule hit"
    assert f"Rules       {terms}\n" in capsys.readouterr().out


def test_show_says_how_long_the_next_bet_must_wait(capsys):
    story = single_table(min_round_ms=5000, cards="T 9 9 8 7 T").bet({"1": 500, "2": 500}).void()
    story.time += 1500
    print_table(parse_event(story.show().lines[-1]), as_json=False)
    assert "Next bet    in 3.5 s at the earliest\n" in capsys.readouterr().out
