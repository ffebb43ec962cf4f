"""A table as a screen shows it, folded from its events. Pure: feed it from any source."""

from dataclasses import dataclass, field
from typing import Literal, assert_never

from blackjack_contracts import events
from blackjack_contracts.events import Event, PlayerSettled, RoundEnded, Wager, Window
from blackjack_contracts.fields import Mode, Option, TableStatus, WagerKind, WindowKind
from blackjack_contracts.rules import Rules

_WAGER_KINDS: dict[str, WagerKind] = {"double": "double", "split": "split", "insure": "insurance"}

StatusEvent = Literal[
    "table_opened", "table_closing", "table_closed", "table_halted", "table_resumed", "round_ended"
]


def status_after(
    kind: StatusEvent, status: TableStatus, after_halt: TableStatus
) -> tuple[TableStatus, TableStatus]:
    """A table's status after an event of this kind, and the status that a halt would end in."""
    is_halted = status == "halted"
    match kind:
        case "table_opened":
            return "open", "open"
        case "table_closing":
            return "halted" if is_halted else "closing", "closing"
        case "table_closed":
            return "closed", "closed"
        case "table_halted":
            return "halted", after_halt if is_halted else status
        case "table_resumed" | "round_ended":
            return after_halt if is_halted else status, after_halt
        case _:
            assert_never(kind)


@dataclass(frozen=True, slots=True)
class Decision:
    """One question to one player. It names its window, so a late answer can't hit the next."""

    round_id: str
    window: int
    kind: WindowKind
    deadline: int  # Milliseconds since 1970 UTC.
    hand: str
    options: tuple[Option, ...]
    stake: int
    price: int | None = None  # Surrender: basis points of the stake.

    def cost(self, option: Option) -> int | None:
        """The money that `option` takes, or None if it is free."""
        if option == "insure":
            return self.stake // 2
        return self.stake if option in ("double", "split") else None

    @property
    def surrender_pays(self) -> int | None:
        return None if self.price is None else self.stake * self.price // 10_000


@dataclass(slots=True)
class HandView:
    name: str
    cards: list[str] = field(default_factory=list)
    _unseen: int = field(default=0, repr=False, compare=False)  # Points from before an extract.
    _soft: bool | None = field(default=None, repr=False, compare=False)

    @property
    def soft(self) -> bool:
        """Whether `total` counts an ace as 11."""
        if self._soft is not None:
            return self._soft
        return self._hard_total <= 11 and any(card[0] == "A" for card in self.cards)

    @property
    def total(self) -> int:
        return self._hard_total + 10 * self.soft

    @property
    def is_blackjack(self) -> bool:
        return len(self.cards) == 2 and self.total == 21 and not self.name.endswith(("a", "b"))

    @property
    def _hard_total(self) -> int:
        return self._unseen + sum("A23456789".find(card[0]) + 1 or 10 for card in self.cards)

    def _take(self, dealt: events.CardDealt) -> None:
        self.cards.append(dealt.card)
        self._soft = dealt.soft
        self._unseen += dealt.total - self.total


@dataclass(slots=True)
class RoundView:
    """One round. It stays as it ended, so a screen can keep showing it.

    It accepts any events, since a round must be shown even if it is forged or cut short.
    """

    number: int
    id: str
    commitment: str
    joined_late: bool = False  # Then it lacks earlier wagers, but for players shown by name.
    dealer: HandView = field(default_factory=lambda: HandView("dealer"))
    hands: dict[str, HandView] = field(default_factory=dict)  # From left to right.
    window: Window | None = None
    wagers: dict[str, list[Wager]] = field(default_factory=dict)  # By player.
    answered: set[tuple[str, str]] = field(default_factory=set)  # Player and hand, in this window.
    settlements: dict[str, PlayerSettled] = field(default_factory=dict)  # By player.
    ended: RoundEnded | None = None
    currencies: dict[str, str] = field(default_factory=dict)  # By player, if not the table's own.
    not_before: int | None = None  # The earliest time to bet, by the broker's clock.

    def hand(self, name: str) -> HandView:
        """Return a player's hand or the dealer's. One that has had no card yet is empty."""
        return self.dealer if name == "dealer" else self.hands.get(name) or HandView(name)

    def unanswered(self) -> list[tuple[str, str]]:
        """Each player and hand that the open window still waits for."""
        return [
            (player, hand)
            for player in self.wagers
            for hand in (self.window.hands if self.window else ())
            if self.stake_on(player, hand) and (player, hand) not in self.answered
        ]

    def stake_on(self, player: str, hand: str) -> int:
        """The player's first stake on the hand, which doubles and offers go by; or 0."""
        wagers = self.wagers.get(player, ())
        return sum(w.stake for w in wagers if w.hand == hand and w.kind in ("bet", "split"))

    def apply(self, event: Event) -> None:
        match event:
            case events.BetPlaced():
                if event.currency:
                    self.currencies[event.player] = event.currency
                self.wagers[event.player] = [
                    Wager(ref=event.bet, kind="bet", hand=hand, stake=stake)
                    for hand, stake in event.stakes.items()
                ]
            case events.BetCancelled():
                self.wagers.pop(event.player, None)
                self.currencies.pop(event.player, None)
            case events.WindowOpened():
                self.window = Window(**{name: getattr(event, name) for name in Window.model_fields})
            case events.WindowClosed():
                self.window, self.answered = None, set()
            case events.ActionTaken():
                self._note_action(event)
            case events.HandMoved(move="split"):
                self._split(event.hand)
            case events.CardDealt():
                self._hand(event.hand)._take(event)
            case PlayerSettled():
                self.settlements[event.player] = event
            case RoundEnded():
                self.window, self.answered, self.ended = None, set(), event

    def _hand(self, name: str) -> HandView:
        if name == "dealer":
            return self.dealer
        if name not in self.hands:
            self.hands = dict(sorted({**self.hands, name: HandView(name)}.items()))
        return self.hands[name]

    def _note_action(self, event: events.ActionTaken) -> None:
        self.answered.add((event.player, event.hand))
        kind = _WAGER_KINDS.get(event.action)
        if kind and event.ref and event.player in self.wagers:
            hand = event.hand + "b" if kind == "split" else event.hand
            wager = Wager(ref=event.ref, kind=kind, hand=hand, stake=event.amount or 0)
            self.wagers[event.player].append(wager)

    def _split(self, name: str) -> None:
        for half, card in zip("ab", self.hands.pop(name, HandView(name)).cards, strict=False):
            self._hand(name + half).cards.append(card)
        for wagers in self.wagers.values():
            for index, wager in enumerate(wagers):
                if wager.kind == "bet" and wager.hand == name:
                    wagers[index] = wager.model_copy(update={"hand": name + "a"})


@dataclass(slots=True)
class TableView:
    mode: Mode
    currency: str
    rules: Rules
    status: TableStatus = "open"
    seq: int = 0
    round: RoundView | None = None  # The open round.
    last_round: RoundView | None = None  # The latest that this view saw end.
    next_rules: Rules | None = field(default=None, kw_only=True)  # Until the open round ends.
    _after_halt: TableStatus = field(default="open", repr=False, compare=False)

    @classmethod
    def starting_at(cls, event: events.TableOpened | events.TableShown) -> "TableView":
        """A view can begin only at one of these two events. `apply` every later one."""
        view = cls(event.mode, event.currency, event.rules)
        if isinstance(event, events.TableShown):
            view.round = _round_shown(event)
        view.apply(event)
        return view

    def apply(self, event: Event) -> None:
        self.seq = event.seq
        if self.round:
            self.round.apply(event)
        match event:
            case events.TableOpened():
                self.rules = event.rules
                self._change_status(event.type)
            case events.TableShown():
                self.status, self.next_rules = event.status, event.next_rules
                if event.closing:
                    self._after_halt = "closing"
                self._learn_wagers(event)
            case events.RulesChanged():
                self.next_rules = event.rules
            case events.RoundOpened():
                self.round = RoundView(event.round, event.round_id, event.commitment)
                self.round.not_before = event.not_before
            case RoundEnded():
                self.round, self.last_round = None, self.round
                self.rules, self.next_rules = self.next_rules or self.rules, None
                self._change_status(event.type)
            case (
                events.TableClosing()
                | events.TableClosed()
                | events.TableHalted()
                | events.TableResumed()
            ):
                self._change_status(event.type)

    def _change_status(self, kind: StatusEvent) -> None:
        self.status, self._after_halt = status_after(kind, self.status, self._after_halt)

    def _learn_wagers(self, shown: events.TableShown) -> None:
        player = (shown.command or {}).get("player")
        if self.round and player and shown.wagers:
            self.round.wagers[player] = list(shown.wagers)
            if shown.player_currency:
                self.round.currencies[player] = shown.player_currency
            self.round.answered |= {(player, hand) for hand in shown.answered}


def _round_shown(shown: events.TableShown) -> RoundView | None:
    if not (shown.round and shown.round_id and shown.commitment):
        return None
    round_ = RoundView(shown.round, shown.round_id, shown.commitment, window=shown.open_window)
    round_.not_before = shown.not_before
    round_.joined_late = bool(shown.cards or shown.open_window)  # Else nobody has bet yet.
    for name, cards in shown.cards.items():
        round_._hand(name).cards += cards
    return round_
