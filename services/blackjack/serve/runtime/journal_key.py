"""The key that embedded tables use when they are given none."""

from blackjack.common.errors import CannotRun
from blackjack.serve.runtime.journal import Journal
from blackjack.serve.runtime.keyfile import create_key_file, load_keyring
from blackjack.serve.runtime.keys import Keyring, new_key


def own_keyring(journal: Journal | None) -> Keyring:
    """Kept beside the journal, in JOURNAL.key; with no journal, made for this run alone."""
    if journal is None:
        return Keyring(new_key())
    beside = journal.path.with_name(journal.path.name + ".key")
    if not beside.exists():
        if journal.size:  # A new key would halt every table in it.
            raise CannotRun(
                f"The journal {journal.path} needs its key, and {beside} is missing. Put it back, "
                "or give 'blackjack pipe' a --key-file. Under a new key, void the open rounds."
            )
        create_key_file(beside)
    return load_keyring(beside)
