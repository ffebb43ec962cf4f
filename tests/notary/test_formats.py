"""The tree, the notes, the tiles and the index."""

import hashlib
import hmac
import json
import shutil
import subprocess
import sys
from base64 import b64encode

import pytest
import rfc8785

from blackjack.notary.key import SigningKey
from blackjack.notary.recovery import repair_index
from blackjack.notary.signed_log.reader import SignedLog
from blackjack.notary.signed_log.tiles import tile_name
from blackjack_contracts.receipts import NotProven, Unreadable
from blackjack_contracts.receipts.notes import Checkpoint, Note, VerifierKey
from blackjack_contracts.receipts.receipt import Receipt
from blackjack_contracts.receipts.tree import leaf_hash, root_of
from tests.notary.signing import KEY, SECRET, log_of, made_up, signed
from tests.support.saving import every_way
from tests.support.story import single_table

SIGNATURE = (
    "7Yeu8er8RSdeJz0bJNCstpMnXwqbdZYtE7j/c+XcxV9bqJX7FCb4e9uBQdmabXhQIhbjX+v9hRde73H7irX/g54MzwQ="
)
ABC = f"""\
casino.example/log
3
NmQuc8JUCrEh46a/lUWwokmCzYMOsT080Z3jzmwCHsE=

— casino.example/log {SIGNATURE}
"""
VERIFIER = VerifierKey.parse(KEY)


def by_the_rfc(leaves):
    if len(leaves) == 1:
        return hashlib.sha256(b"\0" + leaves[0]).digest()
    split = 2 ** ((len(leaves) - 1).bit_length() - 1)
    return hashlib.sha256(b"\1" + by_the_rfc(leaves[:split]) + by_the_rfc(leaves[split:])).digest()


def test_the_published_vector():
    key = SigningKey("casino.example/log", bytes(range(32)))
    root = root_of([leaf_hash(each) for each in (b"a", b"b", b"c")])
    assert str(key.verifier) == KEY
    assert bytes(key.sign(Checkpoint("casino.example/log", 3, root))).decode() == ABC


@every_way
def test_a_checkpoint_and_a_key_read_however_they_were_saved(save):
    assert Note.parse(save(ABC)).verified(VerifierKey.parse(save(KEY + "\n"))).size == 3


def test_sixteen_large_signatures_of_witnesses_are_passed_over():
    others = "".join(f"— witness{n}.example {'A' * 6668}\n" for n in range(16))
    assert Note.parse(ABC.replace("\n\n", "\n\n" + others)).verified(VERIFIER).size == 3


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (ABC.replace("\n3\n", "\n4\n"), "signature is false"),
        (ABC.replace("\n3\n", "\n03\n"), "size is not a number"),
        (ABC.replace("HsE=", "HsF="), "root is not base64"),
        (ABC.replace("— casino", "— other"), "not signed by the key"),
        (ABC + ABC.splitlines()[-1].replace("MzwQ", "MzwA"), "signature is false"),
        (ABC.partition("—")[0], "no signed checkpoint"),
        (ABC + " " * 200_000, "over 131,072 bytes"),
    ],
    ids=range(7),
)
def test_a_changed_checkpoint_is_refused(text, cause):
    with pytest.raises(NotProven, match=cause):
        Note.parse(text).verified(VERIFIER)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (SECRET, "secret signing key"),
        (KEY.replace("G4", "G5"), "copied wrongly"),
        (KEY[:-1], "form"),
    ],
)
def test_a_wrong_key_is_named_and_not_quoted(text, cause):
    with pytest.raises(Unreadable, match=cause) as refusal:
        VerifierKey.parse(text)
    assert text[-20:] not in str(refusal.value)


def test_tiles_have_the_names_of_the_specification():
    assert tile_name(0, 1234067) == "tile/0/x001/x234/067"
    assert tile_name("entries", 1000, 7) == "tile/entries/x001/000.p/7"


def test_every_checkpoint_has_the_root_of_the_rfc_and_extends_those_before(tmp_path):
    sizes, entries = (1, 2, 7, 255, 256, 257, 512, 700), made_up(0, 700)
    site, notes = log_of(tmp_path, *map(made_up, (0, *sizes), sizes))
    log = SignedLog(str(site.log), VERIFIER)
    assert list(log.entries()) == entries
    for size, note in zip(sizes, notes, strict=True):
        old = Note.parse(note).verified(VERIFIER)
        assert (old.size, old.root) == (size, by_the_rfc(entries[:size]))
        assert log.extends(old)
        assert not log.extends(old._replace(size=size + 1))
        assert not log.extends(old._replace(root=by_the_rfc(made_up(0, size, "other"))))


def test_a_reader_goes_on_when_its_partial_tiles_have_been_filled_and_removed(tmp_path):
    site, _ = log_of(tmp_path, made_up(0, 100))
    log = SignedLog(str(site.log))
    log_of(tmp_path, made_up(100, 300))
    assert not (site.log / "tile/0/000.p").exists()
    assert list(log.entries()) == made_up(0, 100)


@pytest.mark.long
def test_a_log_of_three_levels_finds_each_round_in_a_few_reads(tmp_path, monkeypatch):
    site, _ = log_of(tmp_path, made_up(0, 65_000), made_up(65_000, 70_000))
    assert {"tile/0/273.p/112", "tile/1/000", "tile/1/001.p/17", "tile/2/000.p/1"} <= {
        str(each.relative_to(site.log)) for each in site.log.rglob("*")
    }
    reads, read = [], SignedLog._read
    monkeypatch.setattr(SignedLog, "_read", lambda *given: reads.append(given[1]) or read(*given))
    for number in (0, 2047, 2048, 40_000, 65_535, 65_536, 69_999):
        reads.clear()
        log = SignedLog(str(site.log))
        index, entry = next(log.entries_of("t", number))
        assert (index, [entry]) == (number, made_up(number, number + 1))
        assert log.path_to(leaf_hash(entry), index)
        assert len(reads) <= 10


@pytest.mark.parametrize("harm", ["removed", "torn"])
def test_the_index_is_repaired_from_the_log(tmp_path, harm):
    site, _ = log_of(tmp_path, made_up(0, 2500))
    if harm == "removed":
        shutil.rmtree(site.log / "index")
    for bucket in site.log.rglob("rounds"):
        bucket.write_bytes(bucket.read_bytes()[:-17])
    repair_index(site.log, log := SignedLog(str(site.log)))
    assert sum(each.stat().st_size for each in site.log.rglob("rounds")) == 2500 * 12
    for number in (0, 2046, 2047, *range(2450, 2500)):
        assert [index for index, _ in log.entries_of("t", number)] == [number]


def test_entries_and_slips_are_as_the_manual_says(tmp_path):
    player = 'zoë\0"\n😀'
    table = single_table().bet({"1": 100, "2": 100}, player, client_seed="\u2028\x7f").void()
    receipt = Receipt.parse(signed(tmp_path, table.lines).receipt("t", 1, player))
    entry, slip = json.loads(receipt.entry), json.loads(receipt.slip)
    head = hashlib.sha256(table.lines[entry["seq"] - 1]).digest()
    salt = hmac.digest(head, b"blackjack salt v1\n" + player.encode(), "sha256")
    assert (rfc8785.dumps(entry), rfc8785.dumps(slip)) == (receipt.entry, receipt.slip)
    assert slip["salt"] == b64encode(salt).decode()
    assert entry["head_hash"].encode() == b64encode(
        hashlib.sha256(b"blackjack head v1\n" + head).digest()
    )


def test_the_public_log_holds_no_player_stake_command_id_meta_or_head(modern):
    public = b"".join(each.read_bytes() for each in modern.log.rglob("*") if each.is_file())
    secrets = {"stake", "payout", "meta", "rules_id", "EUR"}
    for event in map(json.loads, modern.lines[:1500]):
        command = event.get("command", {})
        secrets |= {event["cause"], command.get("meta", {}).get("ticket", "ticket")}
        secrets |= {command.get("player", "player").replace("player", '"player":')}
        if event["type"] == "round_opened" and event["round"] > 1:
            secrets |= {event["prev"], b64encode(bytes.fromhex(event["prev"])).decode()}
    assert len(secrets) > 300
    assert [each for each in secrets if each.encode() in public] == []


def test_checking_a_receipt_loads_neither_kafka_nor_the_service():
    code = "import sys, blackjack_contracts.receipts; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert "cryptography" in loaded
    assert not {"aiokafka", "blackjack"} & set(loaded)
