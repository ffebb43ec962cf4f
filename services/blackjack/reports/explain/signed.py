"""Whether the signed log holds a round, in words that are fit for a player.

The check holds, fails or could not be made. No sentence names the log's address or another bettor.
"""

from collections.abc import Iterable
from dataclasses import dataclass, replace

from blackjack.common.errors import CannotRun
from blackjack.notary.signed_log.reader import SignedLog
from blackjack.notary.signed_log.receipts import (
    Claim,
    NoReceipt,
    NotSignedYet,
    claim_of,
    cosigned,
    prove,
)
from blackjack.reports.explain.phrases import Phrase, say, sentences
from blackjack.reports.explain.story import Story
from blackjack_contracts.receipts.cosignatures import NotCosigned, WitnessKey
from blackjack_contracts.receipts.notes import VerifierKey
from blackjack_contracts.receipts.text import NotProven, Unreadable
from blackjack_contracts.versions import UpgradeNeeded


@dataclass(frozen=True, slots=True)
class LogResult:
    standing: str  # As in a story, it is verified, unproved or faulty.
    says: Phrase
    # It is set if the log holds the round, and the player has a part in it.
    receipt: str | None = None
    error: Exception | None = None  # This is for the operator, and is never shown to a player.

    def applied_to(self, story: Story) -> Story:
        """Return the story with this result, which can lower its standing but never raise it."""
        if self.standing == "faulty":
            judgement = story.judgement if story.standing == "faulty" else say("log.contradicted")
            findings = [self.says, *story.findings]
            return replace(story, standing="faulty", judgement=judgement, findings=findings)
        if self.standing == "verified" or story.standing == "faulty":
            return story
        rest = story.judgement if story.standing == "unproved" else say("log.agrees_with_itself")
        return replace(story, standing="unproved", judgement=sentences(self.says, rest))


NOT_SIGNED_YET = LogResult("unproved", say("log.not_signed_yet"))
NOT_COSIGNED_YET = LogResult("unproved", say("log.not_cosigned_yet"))
UNREADABLE = LogResult("unproved", say("log.unreadable"))
_WRONG_KEY = LogResult("unproved", say("log.wrong_key"))
_TOO_NEW = LogResult("unproved", say("log.too_new"))
_INCOMPLETE = LogResult("unproved", say("log.incomplete"))
_DIFFERS = LogResult("faulty", say("log.differs"))
_FALSE_COSIGNATURE = LogResult("faulty", say("log.false_cosignature"))


def claim_to_check(extract: Iterable[bytes], player: str | None) -> Claim | LogResult:
    """Return what to look up in the log, or the result itself if there is nothing to look up."""
    try:
        return claim_of(extract, player)
    except NotSignedYet:
        return NOT_SIGNED_YET
    except NoReceipt:
        return _INCOMPLETE


def check_claim(
    claim: Claim, location: str, key: str, witness_keys: Iterable[str] = ()
) -> LogResult:
    """Read the log, and check that it holds the claim and that each witness has cosigned it."""
    is_signed = False  # Until the signature holds, the log proves nothing against the round.
    try:
        log = SignedLog(location, VerifierKey.parse(key))
        is_signed = True
        receipt = prove(claim, log)
    except NotSignedYet:
        return NOT_SIGNED_YET
    except CannotRun as error:
        return replace(UNREADABLE, error=error)
    except UpgradeNeeded as error:
        return replace(_TOO_NEW, error=error)
    except NotProven as error:
        return replace(_DIFFERS if is_signed else _WRONG_KEY, error=error)
    try:
        receipt = cosigned(receipt, claim, log, [WitnessKey.parse(each) for each in witness_keys])
    except NotCosigned:
        return NOT_COSIGNED_YET
    except NotProven as error:
        result = UNREADABLE if isinstance(error, Unreadable) else _FALSE_COSIGNATURE
        return replace(result, error=error)
    return LogResult("verified", say("log.holds"), receipt.decode() if receipt else None)
