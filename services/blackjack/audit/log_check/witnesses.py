"""What an audit says about the signatures on a checkpoint, besides the log's own."""

from collections.abc import Iterable, Sequence

from blackjack.common.wording import listed, printable
from blackjack.record.period import Period
from blackjack_contracts.receipts import Cosignature

NAMES_SHOWN_MAX = 16  # Anybody can add lines to a checkpoint, with names of any length.
NAME_CHARS_MAX = 128


def cosigned_words(cosignatures: Iterable[Cosignature]) -> list[str]:
    return [
        f"cosigned by the witness {witness} on {Period().show(time)} UTC"
        for witness, time in cosignatures
    ]


def unchecked_words(names: Sequence[str]) -> str:
    shown = [printable(name[:NAME_CHARS_MAX]) for name in names[:NAMES_SHOWN_MAX]]
    if more := len(names) - len(shown):
        shown.append(f"{more:,} more")
    if len(names) == 1:
        return f"a signature in the name of {shown[0]} was not checked, as its key was not given"
    return f"signatures in the names of {listed(shown)} were not checked, as no keys were given"
