"""Every command explains itself, and every mistake gets a sentence."""

import re
import shlex
import tomllib

import click
import pytest
from click.testing import CliRunner

from blackjack.main import blackjack as root
from blackjack.playground.local_kafka.broker import LOOPBACK
from tests.support.nobody import nobody  # noqa: F401
from tests.support.tools import ROOT, blackjack


def walk(command, path=()):
    yield path, command
    if isinstance(command, click.Group):
        context = click.Context(command)
        for name in command.list_commands(context):
            yield from walk(command.get_command(context, name), (*path, name))


COMMANDS = dict(walk(root))
LEAVES = [path for path, command in COMMANDS.items() if not isinstance(command, click.Group)]


def examples_in(text):
    """The arguments of each `blackjack` in some lines of shell."""
    lines = re.findall(r"(?:^|\|)\s*blackjack ([^|>#\n]*)", text.replace("\\\n", " "), re.MULTILINE)
    return [shlex.split(line) for line in lines]


def check_names(arguments):
    """Fail unless the command and all its flags exist."""
    path = max((path for path in COMMANDS if path == tuple(arguments[: len(path)])), key=len)
    assert path in LEAVES or arguments[len(path)].startswith("--"), arguments
    options = COMMANDS[path].params
    flags = {"--help"} | {flag for each in options for flag in (*each.opts, *each.secondary_opts)}
    assert {word.split("=")[0] for word in arguments if word.startswith("--")} <= flags, arguments


@pytest.mark.parametrize("path", COMMANDS, ids=" ".join)
def test_help_has_an_example_whose_command_and_flags_exist(path):
    result = CliRunner().invoke(root, [*path, "--help"])
    assert result.exit_code == 0
    _, section = re.split(r"Examples?:\n", result.stdout)
    examples = examples_in(section)
    assert path in [tuple(arguments[: len(path)]) for arguments in examples]
    for arguments in examples:
        check_names(arguments)


@pytest.mark.parametrize("path", COMMANDS, ids=" ".join)
def test_every_flag_says_what_it_does(path):
    options = [each for each in COMMANDS[path].params if isinstance(each, click.Option)]
    assert [each.opts for each in options if (each.help or "[").startswith("[")] == []


@pytest.mark.parametrize("path", sorted(COMMANDS.keys() - LEAVES), ids=" ".join)
def test_no_summary_of_a_command_is_cut_short(path):
    text = CliRunner().invoke(root, [*path, "--help"], terminal_width=78).stdout  # At 80 columns.
    _, listing = text.split("Commands:\n")
    assert "..." not in listing


@pytest.mark.parametrize("page", sorted(ROOT.glob("docs/*.md")), ids=lambda page: page.name)
def test_the_manuals_examples_name_real_flags(page):
    for arguments in examples_in("".join(re.findall(r"```sh\n(.*?)```", page.read_text(), re.S))):
        check_names(arguments)


def test_version_is_the_package_version():
    version = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["version"]
    result = blackjack("--version")
    assert (result.returncode, result.stdout.decode()) == (0, f"blackjack {version}\n")


@pytest.mark.parametrize(
    ("mistake", "named"),
    [
        ("shuffle", "shuffle"),
        ("odds --decks 3", "--decks"),
        ("keys new no/such/folder/keys.json", "folder"),
        ("audit verify missing.jsonl", "missing.jsonl"),
        ("pipe --journal no/such/folder/events.jsonl", "folder"),
        ("serve", "key"),
        ("topics create --partitions 3", LOOPBACK),
        ("table open roma --mode single --currency euro", "--currency"),
        ("table list", LOOPBACK),
        ("table show roma", LOOPBACK),
        ("play --table roma", LOOPBACK),
        ("play --record no/such/folder/events.jsonl", "folder"),
    ],
)
def test_a_mistake_is_named_in_a_sentence(mistake, named, tmp_path, nobody):
    result = blackjack(*mistake.split(), cwd=tmp_path, BLACKJACK_KAFKA_BOOTSTRAP=nobody)
    lines = result.stderr.decode().splitlines()
    said = [line for line in lines if line and not line.startswith(("Usage: ", "Try "))]
    assert (result.returncode, result.stdout, len(said)) == (2, b"", 1), lines
    assert named in said[0]
