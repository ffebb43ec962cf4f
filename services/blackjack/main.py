"""The entry point. Exit status: 0 done, 1 a finding or a dead letter, 2 could not run."""

import gc
import os
import sys

import click

from blackjack.common.cli.tree import LazyGroup
from blackjack.common.errors import CannotRun, sentence_of
from blackjack.common.settings import load_dot_env

# Events and tables form no cycles, so frequent collections would find nothing.
GC_THRESHOLD = 50_000

LOGGED_COMMANDS = ("serve", "pipe", "api", "gateway", "notary run", "archive write")


@click.group(
    cls=LazyGroup,
    members={
        "verify": "blackjack.audit.cli.verify",
        "round": "blackjack.reports.cli.round",
        "player": "blackjack.reports.cli.player",
        "report": "blackjack.reports.cli.report",
        "export": "blackjack.reports.cli.export",
        "reconcile": "blackjack.audit.cli.reconcile",
        "receipt": "blackjack.audit.cli.receipt",
        "verify-receipt": "blackjack.audit.cli.verify_receipt",
        "sample": "blackjack.audit.cli.sample",
    },
)
def audit() -> None:
    """Verify the record of play, and make reports from it.

    The record is the history of events that the tables wrote. These commands need no secret key.
    Start with 'verify'.

    Name the record with one or more FILEs, which are read in turn. A FILE is a file of JSON Lines
    (compressed or not), a folder of such files, an archive, a URL, or '-' for standard input. With
    no FILE, the command reads the events topic on Kafka.

    \b
    Examples:
      blackjack audit verify events.jsonl
      blackjack audit round events.jsonl --table roma --round 7
    """


@click.group(
    cls=LazyGroup,
    members={
        "demo": "blackjack.playground.cli.demo",
        "up": "blackjack.playground.cli.up",
        "play": "blackjack.playground.cli.play",
        "serve": "blackjack.serve.cli.serve",
        "pipe": "blackjack.serve.cli.pipe",
        "table": "blackjack.ops.cli.table",
        "audit": audit,
        "check-wallet": "blackjack.gateway.check_wallet.cli",
        "api": "blackjack.api.cli",
        "gateway": "blackjack.gateway.cli",
        "notary": "blackjack.notary.cli",
        "archive": "blackjack.archive.cli",
        "odds": "blackjack.odds.cli.odds",
        "simulate": "blackjack.odds.cli.simulate",
        "local-kafka": "blackjack.playground.cli.local_kafka",
        "topics": "blackjack.ops.cli.topics",
        "keys": "blackjack.ops.cli.keys",
        "doctor": "blackjack.ops.cli.doctor",
        "dead-letters": "blackjack.ops.cli.dead_letters",
        "digest": "blackjack.serve.cli.digest",
    },
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)
@click.version_option(package_name="blackjack", message="%(prog)s %(version)s")
def blackjack() -> None:
    """Run blackjack tables for an online casino, with a record that proves every card and payout.

    If you are new here, start with 'blackjack demo'. It plays a few rounds and audits them. Then
    run 'blackjack up', which starts a whole casino with play money that you can open in a browser.
    Neither needs any set-up. The manual begins at docs/start.md.

    Every command has its own --help. Where that shows a BLACKJACK_* variable beside a flag, you can
    set the variable instead, in the environment or in a .env file.

    \b
    Examples:
      blackjack demo
      blackjack up
      blackjack serve --help
    """


def main() -> None:
    gc.set_threshold(GC_THRESHOLD)
    _fill_closed_standard_streams()
    try:
        if not _only_asks_for_help(sys.argv[1:]):
            load_dot_env()
        blackjack(prog_name="blackjack")
    except (CannotRun, OSError) as error:
        if _writes_a_log(sys.argv[1:]) and not sys.stderr.isatty():
            from blackjack.common.cli.logged import give_up_before_logs  # Slow to import.

            give_up_before_logs(sentence_of(error))
        click.echo(f"Error: {sentence_of(error)}", err=True)
        sys.exit(2)


def _writes_a_log(words: list[str]) -> bool:
    return any(words[: len(name)] == name for name in map(str.split, LOGGED_COMMANDS))


def _only_asks_for_help(words: list[str]) -> bool:
    """Help needs no settings. After another option, "--help" might be that option's value."""
    options = [word for word in words if word.startswith("-")]
    return not words or options in (["-h"], ["--help"], ["--version"])


def _fill_closed_standard_streams() -> None:
    """Open /dev/null for each, or the next file, perhaps a journal, would get its descriptor."""
    while (descriptor := os.open(os.devnull, os.O_RDWR)) <= 2:
        name = ("stdin", "stdout", "stderr")[descriptor]
        setattr(sys, name, os.fdopen(descriptor, "w" if descriptor else "r"))
    os.close(descriptor)
