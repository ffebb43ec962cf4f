"""What an audited record says that each player won."""

import json
from collections import Counter

from blackjack.audit.verify import verify


def audited_gains(lines):
    verdict = verify(lines)
    assert verdict.passed, [str(finding) for finding in verdict.findings]
    gains = Counter()
    for event in map(json.loads, lines):
        if event["type"] == "player_settled":
            gains[event["player"]] += event["payout"] - event["staked"]
    return gains
