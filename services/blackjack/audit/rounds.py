"""One table's rounds. Each is proved against its seed when it ends, and counted by its result."""

from collections.abc import Iterable
from typing import assert_never

from blackjack.audit.compare import wrong_amounts_in
from blackjack.audit.event_types import OUTSIDE_LIFECYCLE
from blackjack.audit.fairness import Deal
from blackjack.audit.findings import Findings, Located
from blackjack.engine.config import TableConfig
from blackjack_contracts.event_data import StoredEvent, StoredRoundEnded, StoredRoundOpened
from blackjack_contracts.game.shoe import commitment_to


class Rounds:
    """Follows a table's rounds. It takes well-formed events, after their command's replay."""

    def __init__(self, findings: Findings) -> None:
        self._findings, self._counts = findings, findings.counts
        self._deal: Deal | None = None  # A round has one only if its opening is in the record.
        self._number: int | None = None  # The open round's number.
        self._last: Located | None = None  # The event that last showed which round it is.
        self._is_replayed = self._is_halted = self._is_broken = False

    def take(self, events: Iterable[StoredEvent], config: TableConfig | None) -> None:
        for event in events:
            match event["type"]:
                case _ if event["type"] in OUTSIDE_LIFECYCLE:
                    if self._deal:
                        self._deal.take(event)
                case "round_opened":
                    self._open(event)
                case "round_ended":
                    self._end(event, config)
                case "table_halted" | "table_resumed":
                    self._is_halted = event["type"] == "table_halted"
                case "table_opened" | "rules_changed" | "table_shown":
                    pass  # The judge follows the rules, and passes them as `config`.
                case "table_closing" | "table_closed":
                    pass
                case _:
                    assert_never(event)

    def take_unreplayed(self, event: StoredEvent, config: TableConfig | None) -> None:
        """Check what can be checked of an event without a replay."""
        self._is_replayed = False
        # In a faulty round, these checks would only repeat the finding.
        if not self._findings.round_is_faulty:
            self._check_round_number(event)
            if event["type"] == "player_settled":
                for difference in wrong_amounts_in(event):
                    self._findings.differs(event, difference)
        if self._number is None and event.get("round") is not None:
            self._number, self._last = event["round"], event
        self.take([event], config)

    def lose_events(self) -> None:
        """Note that some of the round's events are missing, so that its cards prove nothing."""
        self._is_broken = True

    def _check_round_number(self, event: StoredEvent) -> None:
        number, opens = event.get("round"), event["type"] == "round_opened"
        if self._last is None or number is None:
            return
        if opens and self._number is not None:
            self._findings.fault("round", event, f"round {self._number} never ended")
        elif opens and number != self._last["round"] + 1:
            due = self._last["round"] + 1
            self._findings.fault("round", event, "a round is missing or repeated", due, number)
        elif not opens and number != self._number:
            self._findings.fault(
                "round", event, "its round is not the open one", self._number, number
            )

    def _open(self, event: StoredRoundOpened) -> None:
        self._findings.begin_round()
        self._is_broken = False
        self._deal, self._number, self._last = Deal(event), event["round"], event
        self._is_replayed, self._is_halted = True, False

    def _end(self, ended: StoredRoundEnded, config: TableConfig | None) -> None:
        deal, seed = self._deal, ended.get("seed")
        is_void = ended["outcome"] == "void"
        if seed is None and not (is_void and (self._is_halted or deal is None)):
            self._findings.fault(
                "seed",
                ended,
                "the seed is withheld, which is allowed only when a halted table's round is voided",
            )
        if seed and deal and not self._is_broken:
            self._prove(deal, ended, config.rules["decks"] if config else 0)
        if self._findings.round_is_faulty:
            standing = "faulty"
        elif not self._is_replayed:
            standing = "unreplayed"
            self._note_unreplayed(ended)
        elif seed is None:
            standing = "seedless"
            self._findings.note("seedless_void", ended, _SEEDLESS)
        else:
            standing = "void" if is_void else "settled"
        self._count(standing)
        if seed and not deal:
            self._findings.seed(ended, commitment_to(bytes.fromhex(seed)), standing)
        self._deal, self._number, self._last = None, None, ended
        self._findings.round_is_faulty = False

    def _prove(self, deal: Deal, ended: StoredRoundEnded, decks: int) -> None:
        seed, fault = bytes.fromhex(ended["seed"]), self._findings.fault
        self._counts.seeds += 1
        if (found := commitment_to(seed)) != (committed := deal.opened["commitment"]):
            fault(
                "seed", ended, "the seed's SHA-256 is not the round's commitment", committed, found
            )
            return
        due, cards = deal.shuffled(seed, decks or deal.likeliest_decks(seed)), deal.cards
        if due == cards:
            return
        wrong = [index for index, card in enumerate(cards) if card != due[index]]
        if len(wrong) > len(cards) // 2:
            detail = "the cards are not the shuffle's: a card, a bet or a client seed was changed"
            fault("card", deal.dealt[wrong[0]], detail, " ".join(due), " ".join(cards))
            return
        for index in wrong:
            detail = f"card {index + 1} of the round is not the shuffle's"
            fault("card", deal.dealt[index], detail, due[index], cards[index])

    def break_off(self, *, is_gap: bool) -> None:
        """Count the open round at a gap or at the record's end.

        An empty round that opens just before a gap belongs to the gap, and is not counted.
        """
        deal = self._deal
        if self._number is not None and self._last:
            if self._findings.round_is_faulty:
                self._count("faulty")
            elif not self._is_replayed:
                self._count("unreplayed")
                self._note_unreplayed(self._last)
            elif deal and (deal.bets or deal.dealt or self._is_halted):
                self._count("open")
                self._findings.note("open_round", deal.opened, _open(deal, self._is_halted))
            else:
                self._count("" if is_gap else "open")
        self._deal = self._number = self._last = None
        self._is_replayed = self._findings.round_is_faulty = False

    def _note_unreplayed(self, last: Located) -> None:
        if self._deal:
            self._findings.note("unreplayed_round", last, _UNREPLAYED)
        else:
            self._findings.cut_round(last, _UNREPLAYED)

    def _count(self, standing: str) -> None:
        if standing:
            self._counts.count(standing)
        if deal := self._deal:
            self._findings.seed(deal.opened, deal.opened["commitment"], standing)


_UNREPLAYED = (
    "NOT verified, since the record lacks this round's start, or its table's rules or currency. "
    "Its chain and the arithmetic of its settlements hold; "
    "its decisions and outcomes are unchecked"
)
_SEEDLESS = (
    "void without a seed, at a halted table. Its play and its refunds are checked; "
    "its cards can never be"
)


def _open(deal: Deal, is_halted: bool) -> str:
    return (
        f"still open{' at a halted table' * is_halted} (bets: {len(deal.bets)}, cards: "
        f"{len(deal.dealt)}). Its play so far is checked; its cards can't be until it ends"
    )
