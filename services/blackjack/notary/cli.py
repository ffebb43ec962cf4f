"""blackjack notary"""

from contextlib import closing
from pathlib import Path

import click

from blackjack.common.cli.logged import LoggedCommand
from blackjack.common.cli.settings import setting
from blackjack.common.errors import CannotRun
from blackjack.notary.witnesses.options import WitnessAddress, witness_options
from blackjack.record.follower.options import FollowerSetup, follower_options, jobs_option

_FILE = click.Path(dir_okay=False, readable=False, path_type=Path)


@click.group("notary")
def command() -> None:
    """Sign the history, in a log that anybody can check.

    \b
    Examples:
      blackjack notary keygen notary.key --origin casino.example/log
      blackjack notary run events.jsonl --signing-key notary.key --log log/
    """


@command.command(short_help="Make the signing key, and print the verifier key.")
@click.argument("file", type=_FILE)
@click.option(
    "--origin",
    required=True,
    metavar="NAME",
    help="The log's name, which every checkpoint carries. Use the address at which you will "
    "publish it, without https://, such as casino.example/log.",
)
def keygen(file: Path, origin: str) -> None:
    """Make a signing key that only you can read, and print the verifier key to publish.

    \b
    Example:
      blackjack notary keygen notary.key --origin casino.example/log > notary.pub
    """
    from blackjack.notary.key import create_signing_key  # Slow to import.

    verifier = create_signing_key(file, origin)
    click.echo(f"Made {file}. Keep it secret, and back it up. Publish its verifier key.", err=True)
    click.echo(verifier)


@command.command(cls=LoggedCommand, short_help="Add new events to the log, and sign it.")
@click.argument("record", required=False)
@setting("--signing-key", required=True, type=_FILE, help="The file that 'notary keygen' made.")
@click.option(
    "--log",
    "folder",
    required=True,
    metavar="DIR",
    help="The log's folder. Everything in it may be published.",
)
@click.option(
    "--state", type=_FILE, help="The notary's private state file.  [default: SIGNING_KEY.state]"
)
@click.option(
    "--checkpoint",
    metavar="FILE|URL",
    help="The checkpoint that you last published. The notary starts only if its log extends it.",
)
@click.option(
    "--follow",
    "-f",
    is_flag=True,
    help="Keep running, and sign new events as they arrive, until SIGTERM.",
)
@jobs_option
@witness_options
@follower_options()
def run(
    setup: FollowerSetup,
    record: str | None,
    signing_key: Path,
    folder: str,
    state: Path | None,
    checkpoint: str | None,
    follow: bool,
    jobs: int,
    witnesses: list[WitnessAddress],
) -> None:
    """Add what is new in RECORD to the log, and sign it.

    RECORD is a file of events or an archive. Without it, the events are read from Kafka.

    \b
    Examples:
      blackjack notary run events.jsonl --signing-key notary.key --log log/
      blackjack notary run --follow --signing-key notary.key --log /srv/log --http-port 8082
      blackjack notary run --follow --signing-key notary.key --log /srv/log --jobs 4
    """
    from blackjack.common.logs import log  # Slow to import.
    from blackjack.notary.key import load_signing_key
    from blackjack.notary.metrics import NotaryMetrics
    from blackjack.notary.notary import Notary
    from blackjack.notary.witnesses.report import report_on_witnesses
    from blackjack.record.follower.service import run_follower

    key, state = load_signing_key(signing_key), state or Path(f"{signing_key}.state")
    secrets = [signing_key, state, *([Path(record)] if record and Path(record).exists() else [])]
    public = _public_folder(folder, secrets)
    with closing(Notary(key, public, state, checkpoint, witnesses)) as notary:
        before = notary.folder.tree.size
        log.info("notary_started", key=str(key.verifier), size=before)
        metrics = [NotaryMetrics(notary)]
        run_follower("notary", notary, setup, record, follow=follow, jobs=jobs, collectors=metrics)
        size = notary.folder.tree.size
    click.echo(f"Signed {size - before:,} new entries in {folder}, which now holds {size:,}.")
    report_on_witnesses(notary.folder.cosigning, follow=follow)


def _public_folder(folder: str, secrets: list[Path]) -> Path:
    """The log's folder, which must be local and must hold none of the secret files."""
    if "://" in folder:
        raise CannotRun("--log must be a local folder. To publish the log, copy that to a bucket.")
    for secret in secrets:
        if secret.resolve().is_relative_to(Path(folder).resolve()):
            raise CannotRun(f"{secret} is secret, and {folder} is public. Keep them apart.")
    return Path(folder)
