"""One person's game: what to show, and what each key does.

The balance changes as events are shown, and not as they arrive, so it never gives a result away.
"""

import asyncio
import math
import secrets
import time
from collections.abc import Callable, Coroutine
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from typing import Any

from blackjack.common.wording import printable
from blackjack.playground.play import wording
from blackjack.playground.play.money import NextBet, PlayBalance
from blackjack.playground.play.pacing import PacedView
from blackjack.playground.play.scene import ENTER, LEAVE, Countdown, Prompt, Scene, Spot, spots_in
from blackjack.playground.play.terminal import Terminal
from blackjack_contracts import events
from blackjack_contracts.client import Accepted, Answer, Decision, Rejected, RoundView, Seat, Stale
from blackjack_contracts.fields import Option
from blackjack_contracts.game.cards import Hand
from blackjack_contracts.game.chart import silent_move

TICK_SECONDS = 0.02
PATIENCE_SECONDS = 1.0  # After this long, the screen says that it waits for the table.
LEAVE_SECONDS_MAX = 5.0  # After this long, an unfinished round is left to the table's timers.

_Sending = Coroutine[Any, Any, Answer]


@dataclass
class _Question:
    text: str = ""
    meanings: dict[str, str] = field(default_factory=dict)  # By the key's label.
    moves: dict[str, Callable[[], None]] = field(default_factory=dict)  # By the key pressed.
    hand: str | None = None
    is_dead_end: bool = False  # No other question may ever come.
    countdown: Countdown | None = None  # In place of the open window's.


class Game:
    def __init__(
        self, seat: Seat, paced: PacedView, money: PlayBalance, terminal: Terminal
    ) -> None:
        self.seat, self.money, self.view = seat, money, paced.view
        self.rounds: list[RoundView] = []  # The finished rounds in which the player had a stake.
        self._paced, self._terminal = paced, terminal
        self._next_bet = NextBet(self.view)
        self._sending: asyncio.Task[Answer] | None = None
        self._sent_at = 0.0
        self._on_display: RoundView | None = None  # An ended round stays until the next bet.
        self._surrendered: set[str] = set()
        self._news = ""
        self._is_leaving = False

    def leave(self) -> None:
        self._is_leaving = True

    async def play(self) -> None:
        """Play until the player leaves or the table closes."""
        while not self._is_leaving:
            self._catch_up()
            if self.view.status == "closed":
                return
            question = self._question()
            self._terminal.show(self._scene(question))
            key = self._key(question)
            if key == LEAVE:
                self.leave()
            elif key in question.moves:
                question.moves[key]()
            elif key:
                self._paced.hurry()
            await asyncio.sleep(0 if key else TICK_SECONDS)

    async def finish(self) -> None:
        """Cancel an undealt bet, or else answer as a timeout would, so that nobody waits."""
        with suppress(TimeoutError):
            async with asyncio.timeout(LEAVE_SECONDS_MAX):
                if self._sending:
                    await self._sending
                await self._play_out()
        self._sending = None
        self._paced.hurry()
        self._catch_up()

    def scene_of(self, round_: RoundView) -> Scene:
        self._on_display = round_
        return self._scene(_Question())

    async def _play_out(self) -> None:
        view = self.seat.table.view
        if view.round is None or view.status == "halted":
            return
        if not view.round.hands:
            await self.seat.cancel()
        async for decision in self.seat.decisions():
            await self.seat.act(decision, self._silent_answer(decision))

    def _silent_answer(self, decision: Decision) -> Option:
        if decision.kind != "turn":
            return "decline"
        view = self.seat.table.view
        if view.round is None or view.rules.on_silence != "chart":
            return "stand"
        hand = Hand.of(decision.hand, view.round.hands[decision.hand].cards)
        return silent_move(hand, view.round.dealer.cards[0])

    def _key(self, question: _Question) -> str | None:
        if self._terminal.is_animated or question.moves or question.is_dead_end:
            return self._terminal.key()
        # A piped key waits for its question. The end of the pipe waits for the round to end.
        return self._terminal.key(only=LEAVE) if question.text and not self.money.in_play else None

    def _catch_up(self) -> None:
        if not self._terminal.is_animated:
            self._paced.hurry()
        for event in self._paced.due():
            self.money.apply(event)
            if round_ := self.view.round:
                self._notice(event, round_)
        if self._sending and self._sending.done():
            answer, self._sending = self._sending.result(), None
            if isinstance(answer, Rejected):
                self._news = "" if answer.reason == "table_halted" else answer.detail
            elif isinstance(answer, Stale):
                self._news = "Too late: that round is over."
            elif not isinstance(answer, Accepted):
                self._news = str(answer)

    def _notice(self, event: events.Event, round_: RoundView) -> None:
        """Update the news and the round on display. `round_` is as it was before the event."""
        player = self.seat.player
        match event:
            case events.CardDealt() if self._on_display is not round_:
                self._on_display, self._surrendered, self._news = round_, set(), ""
            case events.ActionTaken(action="surrender") if event.player == player:
                self._surrendered.add(event.hand)
            case events.WindowClosed(by="expiry") if window := round_.window:
                asked = {(player, hand) for hand in window.hands if round_.stake_on(player, hand)}
                if asked - round_.answered:
                    self._news = wording.time_ran_out(window.kind, self.view.rules)
            case events.RoundEnded() if settled := round_.settlements.get(player):
                self.rounds.append(round_)
                if event.outcome == "void":
                    self._news = f"Round {event.round} is void, and paid back: {event.reason}"
                else:
                    self._news = f"{self._news} {wording.result(settled)}".lstrip()

    def _question(self) -> _Question:
        view, round_ = self.view, self.view.round
        if self._sending:
            is_slow = time.monotonic() - self._sent_at > PATIENCE_SECONDS
            return _Question("Waiting for the table to answer…" if is_slow else "")
        if round_ is None or view.seq != self.seat.table.view.seq:
            return _Question()
        if view.status == "halted":
            return _Question("The table is halted, and waits for an operator.", is_dead_end=True)
        if asked := self.seat.asked:
            return self._decision(asked[0])
        if self.seat.player in round_.wagers:
            if round_.hands:
                return _Question("Waiting for the other players…")
            if not self._terminal.is_animated:
                return _Question("Your bet stands. The deal follows.")
            take_back = partial(self._send, self.seat.cancel)
            return _Question("Your bet stands.", {"c": "take it back"}, {"c": take_back})
        if view.status == "closing":
            return _Question("The table closes after this round.")
        if round_.hands:
            return _Question("A round is under way. You can bet on the next.")
        return self._betting()

    def _decision(self, decision: Decision) -> _Question:
        currency = self.view.currency
        question = _Question(wording.question(decision, currency), hand=decision.hand)
        for option in decision.options:
            if (decision.cost(option) or 0) <= self.money.balance:
                key, meaning = wording.choice(decision, option, currency)
                question.meanings[key] = meaning
                question.moves[key] = partial(self._send, partial(self.seat.act, decision, option))
        return question

    def _betting(self) -> _Question:
        bet = self._next_bet
        if self.money.balance < bet.least_total:
            return _Question(
                "Your play balance is below the table's minimum bet.", is_dead_end=True
            )
        if left := self.seat.table.seconds_to_next_bet:
            pace = (self.view.rules.min_round_ms or 0) / 1000
            countdown = Countdown(math.ceil(left), math.ceil(pace))
            return _Question(f"This table takes one bet every {pace:g} s.", countdown=countdown)
        question = _Question(*wording.bet_question(bet, self.money.balance, self.view.currency))
        for key in (*bet.boxes, "+", "-"):
            question.moves[key] = partial(self._change_the_bet, key)
        if ENTER.capitalize() in question.meanings:
            question.moves[ENTER] = self._bet
        return question

    def _change_the_bet(self, key: str) -> None:
        self._on_display, self._news = None, ""
        self._next_bet.press(key)

    def _bet(self) -> None:
        self._on_display = None
        self._send(partial(self.seat.bet, self._next_bet.stakes, client_seed=secrets.token_hex(8)))

    def _send(self, sending: Callable[[], _Sending]) -> None:
        self._news, self._sent_at = "", time.monotonic()
        self._sending = asyncio.create_task(sending())

    def _scene(self, question: _Question) -> Scene:
        view, player = self.view, self.seat.player
        shown = self._on_display or view.round
        if shown and shown.hands:
            dealer = Spot("dealer", tuple(shown.dealer.cards))
            hands = spots_in(shown, view.mode, player, question.hand, self._surrendered)
        else:
            dealer, stakes = Spot("dealer"), self._next_bet.stakes
            hands = tuple(Spot(box, stake=stakes.get(box, 0)) for box in self._next_bet.boxes)
        settled = shown.settlements.get(player) if shown else None
        number = f" · round {shown.number}" if shown else ""
        return Scene(
            title=f"{view.mode.capitalize()} blackjack · {printable(self.seat.table.id)}{number}",
            currency=view.currency,
            balance=self.money.balance,
            dealer=dealer,
            hands=hands,
            news=printable(self._news),
            gain=settled.payout - settled.staked if settled else None,
            prompt=Prompt(question.text, (*question.meanings.items(), (LEAVE, "leave"))),
            countdown=question.countdown or (self._paced.countdown() if question.text else None),
        )
