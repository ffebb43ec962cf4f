"""What a reader does with a message from a later release. See docs/changing.md."""

from pydantic import ValidationError, ValidationInfo, ValidatorFunctionWrapHandler, WrapValidator

FORMAT_VERSION = 1  # The latest `v`. Every earlier one stays readable.
DEFAULTS = 2  # The latest edition of the defaults. Releases up to 0.2.0 had the first.
KNOWN_WORDS_ONLY = "known words only"  # A validation context, for those who replay events.


class UpgradeNeeded(ValueError):
    """A message is in the format of a later release. Stop, and read it again after an upgrade."""


def check_version(version: object) -> None:
    if type(version) is int and version > FORMAT_VERSION:
        raise UpgradeNeeded(
            f"A message has format version {version}, which is from a later release: "
            "upgrade blackjack to read it."
        )


def _or_a_later_word(
    word: object, known: ValidatorFunctionWrapHandler, info: ValidationInfo
) -> object:
    try:
        return known(word)
    except ValidationError:
        if info.context == KNOWN_WORDS_ONLY or not isinstance(word, str):
            raise
        return word


# A table with a later release's rule may have new kinds of window, wager or outcome. A gateway
# reads every table's events, and must not stop for that one.
MAY_GROW = WrapValidator(_or_a_later_word)
