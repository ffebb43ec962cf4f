"""Each safeguard is cut out of the gateway's source in turn, and the checker must notice."""

import inspect
import re
import textwrap
from contextlib import closing, suppress
from functools import cache
from typing import NamedTuple

import pytest

from blackjack.api.database import parse_url
from blackjack.gateway import calls, cashier, decisions, requests, sweeper
from blackjack.gateway.bookkeeper import Bookkeeper
from blackjack.gateway.cashier import Cashier
from blackjack.gateway.ledger import Ledger
from blackjack.gateway.sweeper import Sweeper
from blackjack.record.continuity import TableHead
from blackjack.record.follower.projection import EventBatch, Unavailable
from tests.gateway.simulator import world
from tests.gateway.simulator.world import run_seed

pytestmark = pytest.mark.long

SEEDS_MAX = 300


class Cut(NamedTuple):
    function: object
    old: str
    new: str
    complaint: str  # A pattern.


CUTS = {
    "a repeat takes no money": Cut(
        Cashier.play,
        "digest, is_new = ",
        "play = play.model_copy(update={'id': new_id()}); digest, is_new = ",
        "became two commands",
    ),
    "only the first of racing copies is carried out": Cut(
        requests.add, "by_key(connection, row.player, row.key) or row", "row", "never closed"
    ),
    "a closed request is remembered": Cut(
        requests.prune, "KEPT_DAYS * 86_400_000", "0", "became two commands"
    ),
    "money in flight is never pruned": Cut(
        requests.prune,
        '["sent", "closed"]), _column.since < now - KEPT_DAYS * 86_400_000',
        '["held"]), _column.since < now - 5000',
        "never closed",
    ),
    "an id with other content is refused": Cut(
        Cashier.play, "row.digest != digest", "False", "did not accept what a player was told"
    ),
    "a stored request is never called failed": Cut(
        Cashier.play,
        "with suppress(Unavailable):\n",
        "with suppress():\n",
        "ids that may have taken money",
    ),
    "the command waits for its debit": Cut(
        Cashier._carry_out,
        "reply = await",
        "await self._sender.send(row.parsed); reply = await",
        "played without its debit",
    ),
    "only a 200 is a debit": Cut(
        Cashier._carry_out,
        "if reply.is_done:",
        "if reply.status not in _WALLET_REFUSALS:",
        "played without its debit",
    ),
    "an unclear debit is rolled back": Cut(
        Cashier._carry_out, 'roll_back("unanswered", now)', 'move("closed", now)', "never closed"
    ),
    "a row is saved only from the state that was read": Cut(
        requests.save_all,
        "_SAVE(",
        'Statement(update_of(requests, " ".join(_CHANGING), where="id"))(',
        "closed in two ways|closed as .'unanswered'",
    ),
    "the loser of that race sends nothing": Cut(
        Cashier._carry_out,
        'if not await self._ledger.write_once(requests.save, row, "debiting"):',
        'if await self._ledger.write_once(requests.save, row, "debiting") is None:',
        "closed as .'unanswered'",
    ),
    "a dead replica's debit is rolled back": Cut(
        sweeper._claim,
        'if (was := row.state) == "debiting":',
        'if (was := row.state) == "debiting": continue\n        elif False:',
        "never closed",
    ),
    "an action has its bet's currency": Cut(
        cashier._action, "bet.currency != session.currency", "False", "played with the currency"
    ),
    "an action waits until the bet can't change": Cut(
        cashier._action, "not round_.hands", "False", "played with the currency"
    ),
    "a single bet expires": Cut(cashier._bet, "seat.is_single", "False", "never expires"),
    "a pause refuses bets": Cut(cashier._store, "if is_bet and", "if False and", "in a pause"),
    "a decision is final": Cut(
        decisions._apply,
        "not in requests.AT_THE_TABLE",
        'in ("debiting", "closed")',
        "closed as .'refused'",
    ),
    "a debit under way is left to its cashier": Cut(
        decisions._apply,
        'if is_answer and row.state == "debiting"',
        'if row.state == "debiting"',
        "closed as .'refused'",
    ),
    "a void is rolled back": Cut(
        decisions._close, 'line.outcome == "void"', "False", "closed as .'credit'"
    ),
    "decisions commit with the position": Cut(
        Bookkeeper.take,
        "changed = decisions",
        "connection.exec_driver_sql('COMMIT'); changed = decisions",
        "never closed",
    ),
    "dead letters are read": Cut(
        Sweeper.take_letters, "if self._why_not_following():", "if True:", "never closed"
    ),
    "an unanswered command is withdrawn": Cut(
        sweeper._follow_up, 'row.state == "sent"', "True", "never closed"
    ),
    "an accepted bet is left alone": Cut(
        decisions._apply, "message.seq, None", "message.seq, row.due", "accepted in time"
    ),
    "silence is judged by the read time": Cut(
        sweeper._claim, "bookkeeper.read_time(connection)", "now", "accepted in time"
    ),
    "a close is repeated until it is taken": Cut(
        Sweeper._deliver, "if reply.is_done:", "if True:", "never closed"
    ),
    "a refusal does not end those repeats": Cut(
        Sweeper._deliver, "reply.is_done:", "reply.is_done or reply.status == 403:", "never closed"
    ),
    "a dead replica's close is taken over": Cut(
        sweeper._claim_closes, "now + LEASE_MS", "None", "never closed"
    ),
    "a credit and a rollback have one transaction": Cut(
        calls.close_of, "close-{row.id}", "{row.rollback}-{row.id}", "does not match"
    ),
}
FIRST_SEEDS = {  # These only save time. If one no longer fails, the next seeds are tried.
    "a row is saved only from the state that was read": 6,
    "decisions commit with the position": 87,
    "an unanswered command is withdrawn": 9,
}


def cut_out(monkeypatch, function, old, new):
    source = inspect.getsource(function)
    assert source.count(old) == 1, "The safeguard has been rewritten, so rewrite its cut."
    made = {}
    exec(textwrap.dedent(source.replace(old, new)), function.__globals__, made)
    monkeypatch.setattr(function, "__code__", made[function.__name__].__code__)


@cache
def complaints_with_every_safeguard(seed):
    return run_seed(seed).complaints


def complaints_about(pattern, seed):
    return [each for each in run_seed(seed).complaints if re.search(pattern, each)]


@pytest.mark.parametrize("name", CUTS)
def test_a_seed_fails_without_a_safeguard(monkeypatch, name):
    cut, first = CUTS[name], FIRST_SEEDS.get(name, 0)
    cut_out(monkeypatch, cut.function, cut.old, cut.new)
    failing = (n for n in range(first, first + SEEDS_MAX) if complaints_about(cut.complaint, n))
    seed = next(failing, None)
    assert seed is not None, f"No seed failed with: {cut.complaint}"
    monkeypatch.undo()
    assert complaints_with_every_safeguard(seed) == []


def test_a_replica_that_is_behind_does_not_move_a_head_back(monkeypatch, tmp_path):
    """The checker can't see this safeguard, since to decide a batch twice moves no money."""

    def head_after_a_late_batch(file):
        def batch(seq):
            return EventBatch([], {"roma": TableHead(seq, f"hash {seq}", 0)}, {})

        with closing(Ledger(parse_url(f"sqlite:///{tmp_path / file}"))) as ledger:
            ledger.prepare()
            ahead, behind = Bookkeeper(ledger, print), Bookkeeper(ledger, print)
            for seq in (1, 3):
                behind.heads(["roma"])
                ahead.heads(["roma"])
                ahead.take(batch(seq))
            with suppress(Unavailable):
                behind.take(batch(2))
            return ahead.heads(["roma"])["roma"].seq

    assert head_after_a_late_batch("whole.db") == 3
    cut_out(monkeypatch, Bookkeeper.__init__, 'where="table_id seq"', 'where="table_id"')
    assert head_after_a_late_batch("cut.db") == 2


def test_the_tables_answer_saves_a_debit_whose_200_the_ledger_has_lost(monkeypatch):
    """A failover to a standby that is behind can lose a commit. Nothing else fails here."""
    monkeypatch.setattr(world, "RATES", dict.fromkeys(world.RATES, (0,)))
    monkeypatch.setattr(world, "MISHAPS", [world.World.end_sessions])
    cut_out(monkeypatch, Cashier._carry_out, "if not await", "if not reply.is_done and not await")
    assert complaints_about("the books give", 0) == []
    cut_out(monkeypatch, decisions._apply, 'is_answer and row.state == "debiting"', "False")
    assert complaints_about("the books give", 0)
