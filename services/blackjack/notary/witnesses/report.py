"""What the notary says about its witnesses when a run ends."""

import click

from blackjack.common.errors import CannotRun
from blackjack.notary.witnesses.cosigning import Cosigning


def report_on_witnesses(cosigning: Cosigning, *, follow: bool) -> None:
    """Say who has cosigned the last checkpoint. A single run has no alerts, so a fork fails it."""
    for witness in cosigning.witnesses:
        if cosigning.is_cosigned_by(witness):
            click.echo(f"The witness {witness.name} has cosigned the checkpoint.")
        elif not follow:
            click.echo(
                f"The witness {witness.name} has NOT cosigned the checkpoint: "
                f"{witness.failure or 'it did not answer in time'}. The next run asks it again.",
                err=True,
            )
    refusing = next((each for each in cosigning.witnesses if each.inconsistency), None)
    if refusing and not follow:
        raise CannotRun(
            f"The log may have forked, says the witness {refusing.name}: {refusing.inconsistency}. "
            "See BlackjackWitnessSeesFork in docs/runbook.md."
        )
