"""Judging a run of gateways by the contract's promises, from what could be seen outside them.

It imports nothing of the product, so it can't share a mistake with it. All that it reads is JSON.
"""

from collections import Counter, defaultdict
from dataclasses import dataclass
from hashlib import sha256

ANSWER_MS = 10_000  # A table that answers this soon after the click has answered in time.
NO_VERDICTS = (None, "pending", "unavailable", "id_reused", "no_session")  # On the id's request.
KINDS = {"place_bet": "bet", "double": "double", "split": "split", "insure": "insurance"}


@dataclass
class Click:
    """One POST of a player. A bet's `client_seed` is made of the player and the request's id."""

    player: str
    currency: str
    route: str
    body: dict
    began: int
    ended: int
    answer: str | None  # Accepted, pending, unavailable, a refusal's reason, or None for silence.
    command: str | None  # Its id, if the answer gave it.


@dataclass
class History:
    events: list
    letters: list
    sent: list  # Every command that a gateway tried to send, or at least every one that arrived.
    committed: dict  # By a command's id: a time by which its acceptance had been committed.
    clicks: list
    pauses: list  # Times from which, and until which, a pause was certainly in force.
    calls: list  # Every call that reached the wallet, as its name and its body.
    confirmed: set  # The debits that the wallet answered with 200.
    taken: dict  # The debits that moved money, by their transaction.
    closed: set  # The debits whose credit or rollback the wallet has applied.
    gains: dict  # How much each balance has grown, by player and currency.


def faults_in(history):
    """Return a sentence for each broken promise."""
    return [fault for check in CHECKS for fault in check(history)]


def tally_of(history):
    """Count what happened, which shows that a run without faults was not simply empty."""
    calls = [(name, call) for name, call in history.calls if name in ("credit", "rollback")]
    closes = {call["debit"]: call.get("reason", name) for name, call in calls}
    names = [f"closed: {how}" for how in closes.values()]
    names += [f"debited: {debit['kind']}" for debit in history.taken.values()]
    return Counter(names + [f"answered: {click.answer}" for click in history.clicks])


def _every_stake_has_its_debit(history):
    stakes = [(command, "sent", _amount_of(command)) for command in _funded(history.sent)]
    for event in _of_type(history, "player_settled"):
        amounts = Counter()
        for line in event["lines"]:
            amounts[line["ref"]] += line["stake"]
        stakes += [(event | {"id": ref}, "played", amount) for ref, amount in amounts.items()]
    for stake, how, amount in stakes:
        id_, debit = stake["id"], history.taken.get(stake["id"])
        if debit is None or id_ not in history.confirmed:
            yield f"{id_} was {how} without its debit"
            continue
        wanted = stake | {"amount": amount, "kind": KINDS.get(stake["type"], debit["kind"])}
        for name in ("player", "round_id", "amount", "kind", "currency"):
            if wanted.get(name, debit[name]) != debit[name]:
                yield f"{id_} was {how} with the {name} {wanted[name]}, and debited {debit[name]}"


def _every_debit_closes_once(history):
    debits, closes = {}, defaultdict(list)
    for name, call in history.calls:
        if name == "debit":
            debits[call["transaction"]] = call
        elif name != "balance" and (close := call | {"call": name}) not in closes[call["debit"]]:
            closes[call["debit"]].append(close)
    for id_ in history.taken.keys() - history.closed:
        yield f"{id_} was never closed"
    allowed = _allowed_closes(history)
    for id_, (close, *others) in closes.items():
        if others:
            yield f"{id_} was closed in two ways: {close} and {others[0]}"
        debit = debits.get(id_, close)  # A rollback may come for a debit that never did.
        same = ("player", "currency", "round_id", "game", "meta")
        if close["transaction"] != f"close-{id_}" or any(close[n] != debit[n] for n in same):
            yield f"{id_} has a close that does not match it: {close}"
        found = close.get("reason", close["call"]), close["amount"]
        if found not in (right := allowed(id_, debit)):
            yield f"{id_} was closed as {found}, and not as one of {right}"


def _allowed_closes(history):
    """Give a function that lists the closes which the record allows a debit, with their amounts."""
    payouts, proofs, ends = Counter(), {}, {}
    for place, event in enumerate(history.events):
        if event["type"] == "round_ended":
            ends[event["round_id"]] = place
        for line in event["lines"] if event["type"] == "player_settled" else ():
            payouts[line["ref"]] += line["payout"]
        for id_, how in _released_by(event):
            proofs.setdefault(id_, (place, how))
    sent = {command.get("ref", command["id"]) for command in history.sent}
    no_table = [each for each in history.letters if each["reason"] == "unknown_table"]

    def allowed(id_, debit):
        place, how = proofs.get(id_, (len(history.events), None))
        if how == "credit":
            return [(how, payouts[id_])]
        reasons = [how] if how else []
        # The end of its round shows that a command will never be accepted, whatever comes later.
        has_ended = ends.get(debit["round_id"], place) < place and id_ in history.confirmed
        if has_ended or any(id_ in letter["first_bytes"] for letter in no_table):
            reasons.append("refused")
        if id_ not in sent:
            reasons.append("unanswered")
        return [(reason, debit["amount"]) for reason in reasons]

    return allowed


def _released_by(event):
    """The ids whose money the event releases, each with the close that it calls for."""
    command = event.get("command", {})
    is_withdrawal = command.get("type") == "withdraw"
    match event["type"]:
        case "player_settled":
            lines = event["lines"]
            return [(e["ref"], "void" if e["outcome"] == "void" else "credit") for e in lines]
        case "bet_cancelled" | "bet_withdrawn":
            return [
                (event.get("bet") or event["ref"], "withdrawn" if is_withdrawal else "cancelled")
            ]
        case "command_rejected":
            return [(command["id"], "refused")]
        case "command_stale" if event.get("round_id") != command["round_id"]:
            return [(command["ref"], "withdrawn") if is_withdrawal else (command["id"], "refused")]
    return []


def _an_id_takes_money_once(history):
    ids, commands, debits = defaultdict(set), defaultdict(set), Counter()
    for click in history.clicks:
        key = click.player, click.body["id"]
        kind = KINDS.get("place_bet" if click.route == "bets" else click.body.get("action"))
        if click.answer != "unavailable":  # That answer says that nothing was done.
            ids[click.player, click.currency, click.body["round_id"], kind].add(key)
        commands[key] |= {click.command} - {None}
    for bet, click in _bets_with_first_clicks(history):
        commands[click.player, click.body["id"]].add(bet["id"])
    for debit in history.taken.values():
        debits[debit["player"], debit["currency"], debit["round_id"], debit["kind"]] += 1
    for key, found in commands.items():
        if len(found) > 1:
            yield f"the id {key} became two commands: {sorted(found)}"
    for key, count in debits.items():
        if count > len(ids[key]):
            yield f"{key} has {count} debits for {len(ids[key])} ids that may have taken money"


def _the_books_equal_the_record(history):
    won = Counter()
    for event in _of_type(history, "player_settled"):
        won[event["player"], event["currency"]] += event["payout"] - event["staked"]
    for account in sorted(won.keys() | history.gains.keys()):
        if (gain := history.gains.get(account, 0)) != won[account]:
            yield f"the books give {account} {gain}, and the record gives {won[account]}"


def _no_timely_bet_is_withdrawn(history):
    withdrawn = {command["ref"] for command in history.sent if command["type"] == "withdraw"}
    opened = _of_type(history, "table_opened")
    singles = {event["table"] for event in opened if event["mode"] == "single"}
    for bet, click in _bets_with_first_clicks(history):
        deadline = click.began + ANSWER_MS
        if bet["id"] in withdrawn and history.committed.get(bet["id"], deadline) < deadline:
            yield f"{bet['id']} was accepted in time, and withdrawn"
        if bet["table"] in singles and "valid_until" not in bet:
            yield f"{bet['id']} is a single bet that never expires"


def _players_are_told_the_truth(history):
    taken = _of_type(history, "bet_placed", "action_taken", "bet_cancelled")
    accepted = {event["cause"]: event["command"] for event in taken}
    lines = [line for event in _of_type(history, "player_settled") for line in event["lines"]]
    played = {line["ref"] for line in lines}
    bets = {bet["client_seed"]: bet["id"] for bet, _ in _bets_with_first_clicks(history)}
    for click in history.clicks:
        if click.answer == "accepted":
            asked = click.body | {"player": click.player, "currency": click.currency}
            asked["type"] = {"bets": "place_bet", "cancel": "cancel_bet"}.get(click.route)
            asked["type"] = asked["type"] or click.body["action"]
            command = accepted.get(click.command)
            names = ("type", "player", "currency", "round_id", "stakes", "window", "hand")
            if not command or any(command[n] != asked.get(n) for n in names if n in command):
                yield f"the table did not accept what a player was told it had: {click}"
        is_refused = click.answer not in ("accepted", *NO_VERDICTS)
        if is_refused and {click.command, bets.get(_seed_of(click))} & played:
            yield f"a player was refused, and the stake was played: {click}"


def _a_pause_stops_new_bets(history):
    for bet, first in _bets_with_first_clicks(history):
        same = [click for click in history.clicks if _seed_of(click) == bet["client_seed"]]
        stored_by = min((click.ended for click in same if click.command), default=None)
        if stored_by and any(a < first.began and stored_by < b for a, b in history.pauses):
            yield f"{bet['id']} was bet in a pause"


def _bets_with_first_clicks(history):
    firsts = {}
    for click in sorted(history.clicks, key=lambda click: click.began):
        firsts.setdefault(_seed_of(click), click)
    bets = {each["id"]: each for each in history.sent if each["type"] == "place_bet"}
    return [(bet, firsts[bet["client_seed"]]) for bet in bets.values()]


def _seed_of(click):
    return sha256(click.body.get("client_seed", "").encode()).hexdigest()


def _of_type(history, *types):
    return [event for event in history.events if event["type"] in types]


def _funded(commands):
    return [command for command in commands if command["type"] in KINDS]


def _amount_of(command):
    return sum(command["stakes"].values()) if "stakes" in command else command["amount"]


CHECKS = (
    _every_stake_has_its_debit,
    _every_debit_closes_once,
    _an_id_takes_money_once,
    _the_books_equal_the_record,
    _no_timely_bet_is_withdrawn,
    _players_are_told_the_truth,
    _a_pause_stops_new_bets,
)
