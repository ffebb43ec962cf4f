"""Seeded mutation of each kind of input. Each target raises on a finding."""

import json
import zlib
from base64 import b64decode, b64encode
from contextlib import suppress
from functools import cache

from blackjack.audit.cli.verify_receipt import receipt_lines
from blackjack.audit.verify import verify
from blackjack.common.errors import CannotRun
from blackjack.record.gate import TooNew
from blackjack.serve.runtime import snapshot
from blackjack.serve.runtime.house import House
from blackjack.serve.runtime.journal import Journal
from blackjack.serve.runtime.keys import Keyring
from blackjack_contracts import DeadLetter, UpgradeNeeded, parse_command, parse_event
from blackjack_contracts.receipts import NotProven, check_receipt
from blackjack_contracts.receipts.notes import Note, VerifierKey
from blackjack_contracts.receipts.receipt import Receipt
from tests.notary.signing import KEY as LOG_KEY
from tests.notary.signing import resigned, signed
from tests.support.judge import check_canonical, check_chain
from tests.support.records import play_record
from tests.support.story import KEY

ODD_VALUES = (
    *(None, True, False, 0, -1, 1, 2, 2**31, 2**53 - 1, 2**53, 2**64, 10**40, 1.5, 1e308),
    *("", " ", "1", "1b", "a", "b", "dealer", "\x00", "\ud800", "😀" * 128, "x" * 129, "EUR"),
    *("0001-01-01T00:00:00+23:59", "9999-12-31T23:59:59.999-23:59", "２０２６-01-01T00:00:00Z"),
    *([], {}, [[]], {"1": 100}, {"1": None}, {"é": 1}, {"decks": 4}, {"max_players": 1}),
    *({"surrender_prices": {}}, {"surrender_prices": {"20": {}}}, {"surrender_margin": 10_000}),
    *({"min_stake": 1, "decision_ms": None}, "expire", "split", "void_round", "open_table"),
)
ODD_BYTES = (b"\x00", b"\xff", b"\n", b"\r", b'"', b"{", b"}", b"\\", b"\xef\xbb\xbf", b"9" * 30)


@cache
def _played(seed):
    return play_record(seed, rounds=2, silence=0.2, mischief=0.3)


def _mutate_bytes(random, data):
    for _ in range(random.randint(1, 3)):
        at, span = random.randrange(len(data) + 1), random.choice((0, 1, 1, 8, 400))
        patch = random.choice(
            (b"", random.randbytes(1), random.choice(ODD_BYTES), data[at - 20 : at])
        )
        data = data[:at] + patch + data[at + span :]
    return data


def _mutate_value(random, value):
    if not isinstance(value, dict) or not value or random.random() < 0.05:
        return random.choice(ODD_VALUES)
    key = random.choice([*value, *value, "rules", "v", "time"])
    if random.random() < 0.1:
        return {name: each for name, each in value.items() if name != key}
    return value | {key: _mutate_value(random, value.get(key))}


def _mutate(random, line):
    if random.random() < 0.3:
        return _mutate_bytes(random, line)
    return json.dumps(_mutate_value(random, json.loads(line))).encode()


def commands(random, _):
    """Each input gets events or a dead letter, no table halts, and the record stays canonical."""
    house, lines = House(Keyring(KEY), commands_clock=True), []
    for command in _played(random.randrange(8)).commands:
        raw = json.dumps(command).encode()
        inputs = [_mutate(random, raw) for _ in range(3)] if random.random() < 0.15 else []
        for each in (*inputs, raw):
            letter, events = house.take(each), house.commit().splitlines()
            assert bool(letter) != bool(events), each
            if letter:
                assert letter.reason != "engine_fault", each
                assert DeadLetter.model_validate_json(letter.model_dump_json()) == letter
            else:
                parse_command(each.removeprefix(b"\xef\xbb\xbf"))
            lines += events
    assert all(parse_event(line).type != "table_halted" for line in lines)
    check_canonical(lines)
    assert (verdict := verify(lines)).passed, verdict.findings
    for table in house.tables.by_id:
        check_chain([line for line in lines if json.loads(line)["table"] == table])


def snapshots(random, _):
    """A damaged snapshot is the true one or unusable. One that was built wrong raises no other."""
    house = House(Keyring(KEY), commands_clock=True)
    sent = _played(random.randrange(8)).commands
    for command in sent[: random.randint(2, len(sent))]:
        house.take(json.dumps(command).encode())
    true = (123, list(house.tables.by_id.values()))
    (part,) = snapshot.encode(house.tables.by_id.texts(), 123)
    label, _, stream = part.partition(b"\n")
    lines = stream.splitlines()
    for _ in range(20):
        with suppress(snapshot.UnusableSnapshot):
            assert _decoded([_mutate_bytes(random, part)]) == true
        with suppress(snapshot.UnusableSnapshot):
            assert _decoded([_mutate(random, label) + b"\n" + stream]) == true
        with suppress(snapshot.UnusableSnapshot, TooNew):
            inner = b"\n".join(_with_one_mutated(random, lines))
            checked = json.loads(label) | {"checksum": zlib.crc32(b"123" + inner)}
            _decoded([json.dumps(checked).encode() + b"\n" + inner])


def _decoded(parts):
    offset, tables = snapshot.decode(parts)
    return offset, list(tables)


def _with_one_mutated(random, lines):
    at = random.randrange(len(lines))
    return [*lines[:at], _mutate(random, lines[at]), *lines[at + 1 :]]


def journals(random, folder):
    """A journal is refused untouched, or loses at most its last command and opens again."""
    played, path = _played(random.randrange(8)), folder / "fuzzed.jsonl"
    count = random.randint(1, len(played.lines))
    content = b"\n".join([*_with_one_mutated(random, played.lines[:count]), b""])
    path.write_bytes(content)
    try:
        with Journal(path) as journal:
            tables = House(Keyring(KEY), journal).tables.by_id
    except CannotRun:
        assert path.read_bytes() == content
        return
    assert content.startswith(kept := path.read_bytes())
    assert b'"end":true' not in content[len(kept) :]
    with Journal(path) as journal:
        assert House(Keyring(KEY), journal).tables.by_id.keys() == tables.keys()


@cache
def _receipts(folder):
    place = signed(folder / "signed", _played(0).lines)
    paid = [each for each in _played(0).events if each["type"] == "player_settled"]
    return [place.receipt(each["table"], each["round"], each["player"]) for each in paid]


def checkpoints(random, folder):
    """A changed note, checkpoint or key is refused, or still says what was signed."""
    note = random.choice(_receipts(folder)).partition(b"\n\n")[2]
    true = Note.parse(note).verified(key := VerifierKey.parse(LOG_KEY))
    for _ in range(20):
        with suppress(NotProven):
            assert Note.parse(_mutate_bytes(random, note)).verified(key) == true
        with suppress(NotProven):
            assert VerifierKey.parse(_mutate_bytes(random, LOG_KEY.encode())) == key


def receipts(random, folder):
    """A changed receipt is refused, or proves the same. Nothing that a house signs crashes it."""
    true = check_receipt(data := random.choice(_receipts(folder)), LOG_KEY)
    receipt, extra = Receipt.parse(data), data.split()[2]
    for _ in range(5):
        inner = b64encode(_mutate_bytes(random, b64decode(extra)))
        for changed in (_mutate_bytes(random, data), data.replace(extra, inner)):
            with suppress(NotProven, UpgradeNeeded):
                assert check_receipt(changed, LOG_KEY) == true
        parts = [json.loads(receipt.entry), json.loads(receipt.slip)]
        _mutate_within(random, random.choice(parts))
        with suppress(NotProven, UpgradeNeeded, UnicodeEncodeError):  # The last is the forger's.
            checked = check_receipt(resigned(*parts), LOG_KEY)
            assert checked.slip.settlement.payout == true.slip.settlement.payout
            assert all(line.isprintable() for line in receipt_lines(checked))


def _mutate_within(random, value):
    key = random.choice(list(value) if isinstance(value, dict) else range(len(value)))
    if isinstance(value[key], dict | list) and value[key] and random.random() < 0.8:
        _mutate_within(random, value[key])
    elif random.random() < 0.2:
        del value[key]
    else:
        value[key] = random.choice(ODD_VALUES)


TARGETS = (commands, snapshots, journals, checkpoints, receipts)
