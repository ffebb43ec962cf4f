"""A flag that would have no effect is refused, before anything is done."""

import click
import pytest
from click.testing import CliRunner

from blackjack.common.cli.tree import commands_under
from blackjack.common.errors import CannotRun
from blackjack.main import blackjack
from blackjack.notary.key import create_signing_key
from tests.support.casino import Casino
from tests.support.forger import GOLDEN, golden_lines, saved
from tests.support.nobody import nobody  # noqa: F401


@pytest.fixture
def run(tmp_path, monkeypatch, nobody):
    monkeypatch.chdir(tmp_path)

    def run(*words, **environment):
        environment |= {"BLACKJACK_KAFKA_BOOTSTRAP": nobody}
        words = list(map(str, words))
        return CliRunner().invoke(blackjack, words, env=environment, catch_exceptions=False)

    return run


def test_every_flag_that_takes_one_value_is_refused_when_it_comes_twice(run):
    flags = [
        (name, option.opts)
        for name, command in commands_under(blackjack)
        for option in command.params
        if isinstance(option, click.Option) and not (option.multiple or option.is_flag)
    ]
    assert len(flags) > 200
    for name, spellings in flags:
        with pytest.raises(CannotRun, match=f"{spellings[0]} was given 2 times"):
            run(*name.split(), f"{spellings[0]}=1", spellings[-1], "2", "--help")


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ("serve --log-play --no-log-play", "--log-play/--no-log-play was given 2 times"),
        ("audit export events.jsonl --topic-prefix a", "--topic-prefix has no effect when the rec"),
        ("audit verify events.jsonl --tls", "--tls has no effect when the record is named"),
        ("audit export events.jsonl --tz Europe/Rome", "--time-zone has no effect on JSON Lines"),
        ("table list --sasl-mechanism PLAIN", "no effect without --sasl-username"),
        ("table list --tls-key-password-file secret", "no effect without --tls-cert-file"),
        ("table close roma --archive archive", "--archive has no effect without --all"),
        ("table reopen roma --archive archive", "--archive has no effect without --all"),
        ("dead-letters --all --last 5", "--last has no effect with --all"),
        ("doctor --games games.toml", "--games has no effect without --role play-gateway"),
        ("doctor --role gateway --quick", "--quick has no effect for the gateway"),
        ("doctor --role gateway --key-file keys.json", "--key-file has no effect for the gateway"),
    ],
)
def test_a_flag_without_effect_is_refused(run, words, cause):
    with pytest.raises(CannotRun, match=cause):
        run(*words.split())


def test_two_sets_of_limits_for_one_currency_are_refused(run):
    done = run("table", "set", "roma", "--also", "JPY:1:2", "--also", "JPY:3:4")
    assert (done.exit_code, "names a currency twice" in done.stderr) == (2, True)


def test_a_variable_that_is_meant_for_other_commands_is_no_mistake(run):
    assert run("audit", "verify", GOLDEN, BLACKJACK_TOPIC_PREFIX="casino").exit_code == 0


def test_a_value_that_looks_like_its_flag_is_no_repeat(run):
    with pytest.raises(CannotRun, match="the player '--player'"):
        run("audit", "export", GOLDEN, "--player", "--player")


def test_every_file_of_heads_counts(run, tmp_path):
    for table in ("roma", "solo"):
        record = saved(tmp_path / "events.jsonl", golden_lines(table))
        (tmp_path / table).write_text(run("audit", "verify", record).stdout)
    done = run("audit", "verify", record, "--heads", "roma", "--heads", "solo")
    assert (done.exit_code, "lacks this table" in done.stdout) == (1, True)


def test_a_time_is_refused_with_a_scope_that_has_no_use_for_it(run, tmp_path):
    log = ("--log", "log", "--log-key", create_signing_key(tmp_path / "key", "a.example/log"))
    with pytest.raises(CannotRun, match="--as-of has no effect with --log-scope rounds"):
        run("audit", "verify", GOLDEN, *log, "--log-scope", "rounds", "--as-of", "2026-03")


@pytest.mark.parametrize("flag", ["--as-of=2026-03", "--log-scope=all"])
def test_following_refuses_the_flags_that_ask_for_rounds_it_has_not_read(run, tmp_path, flag):
    log = ("--log", "log", "--log-key", create_signing_key(tmp_path / "key", "a.example/log"))
    with pytest.raises(CannotRun, match="has no effect with --follow"):
        run("audit", "verify", GOLDEN, "--follow", *log, flag)


@pytest.mark.long
async def test_topics_that_keep_another_number_of_replicas_are_named(bootstrap, tmp_path):
    async with Casino(bootstrap, tmp_path, partitions=1) as casino:
        done = await casino.blackjack("topics", "create", "--partitions", 1, "--replicas", 5)
    assert done.stderr.count(b"Change that with kafka-reassign-partitions") == 6
