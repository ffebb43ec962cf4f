"""Receipts: every honest one holds, and no changed one does."""

import json
import re
import textwrap
from collections import Counter
from dataclasses import replace
from email.message import EmailMessage

import pytest

from blackjack.notary.key import SigningKey
from blackjack.notary.signed_log.reader import SignedLog
from blackjack.notary.signed_log.receipts import NoReceipt, NotSignedYet, make_receipt
from blackjack.record.gap_marker import gap_marker_line
from blackjack.record.rounds import read_rounds
from blackjack_contracts import UpgradeNeeded
from blackjack_contracts.receipts import NotProven, Unreadable, check_receipt
from blackjack_contracts.receipts.receipt import RECEIPT_BYTES_MAX, Receipt
from tests.notary.signing import KEY, resigned, signed
from tests.support.forger import first, golden_events, golden_lines, rechained
from tests.support.saving import every_way
from tests.support.story import live_table, single_table
from tests.support.tools import DATA, blackjack


def every_receipt(site):
    """With the settlement that the record has for it, or None."""
    log = SignedLog(str(site.log))
    for round_ in read_rounds(enumerate(site.lines, 1)):
        lines = [gap_marker_line(round_.table, 0, round_.config), *round_.lines]
        paid = {each["player"]: each for each in round_.of("player_settled")}
        senders = {each.get("command", {}).get("player") for each in round_.events}
        for player in sorted(senders - {None}) if round_.ended else ():
            yield make_receipt(lines, player, log), paid.get(player)


@pytest.fixture(scope="module")
def receipts(modern):
    return list(every_receipt(modern))


@pytest.fixture(scope="module")
def annas(tmp_path_factory):
    return signed(tmp_path_factory.mktemp("golden"), golden_lines()).receipt("roma", 1, "anna")


def test_every_receipt_holds_and_has_its_players_own_settlement(receipts):
    seen = Counter()
    for receipt, paid in receipts:
        checked = check_receipt(receipt, KEY)
        settlement = checked.slip.settlement and checked.slip.settlement.model_dump()
        assert settlement == (paid and {name: paid.get(name) for name in settlement})
        for line in paid["lines"] if paid else ():
            seen.update([(checked.entry.mode, line["kind"]), line["outcome"]])
        slip = Receipt.parse(receipt).slip.decode()
        assert slip.count("-p") == checked.slip.player.count("-p")
    assert len(seen) == 2 * 4 + 6  # Each kind of wager in both games, and each outcome.


@pytest.mark.parametrize("name", ["golden-v1.jsonl", "golden-0.2.0.jsonl"])
def test_released_history_has_receipts_too(tmp_path, name):
    site = signed(tmp_path, (DATA / name).read_bytes().splitlines())
    payouts = [
        check_receipt(each, KEY).slip.settlement for each, paid in every_receipt(site) if paid
    ]
    settled = [each for each in map(json.loads, site.lines) if each["type"] == "player_settled"]
    assert sorted(each.payout for each in payouts) == sorted(each["payout"] for each in settled)


def test_no_changed_bit_of_a_receipt_passes(annas):
    for index in range(len(annas)):
        changed = bytearray(annas)
        changed[index] ^= 1
        with pytest.raises(
            NotProven if changed[:22] != b"c2sp.org/tlog-proof@v2" else UpgradeNeeded
        ):
            check_receipt(bytes(changed), KEY)


def test_a_receipt_fails_under_another_key_of_the_same_name(annas):
    with pytest.raises(NotProven, match="not signed by the key"):
        check_receipt(annas, str(SigningKey("casino.example/log", bytes(32)).verifier))


@every_way
def test_a_receipt_checks_however_it_was_saved(annas, save):
    assert check_receipt(save(annas.decode()), KEY) == check_receipt(annas, KEY)


def wrapped(text, width):
    lines = (textwrap.fill(line, width, break_on_hyphens=False) for line in text.split("\n"))
    return "\n".join(lines)


def letter(text, **how):
    mail = EmailMessage()
    mail["Subject"] = "Your receipt"
    mail.set_content(text, **how)
    return mail


def with_attached(mail, content):
    kind = {"maintype": "application", "subtype": "octet-stream"} if type(content) is bytes else {}
    mail.add_attachment(content, **kind)
    return mail


def linked(text, form):
    for address in ("c2sp.org/tlog-proof@v1", "casino.example/log"):
        text = text.replace(address, form.format(address))
    return text


def as_html(text):
    text = linked(text, '<a href="http://{0}">{0}</a>').replace("—", "&mdash;")
    return "".join(f"<div>{line}</div>" for line in text.split("\n"))


MAILED = {
    "wrapped": lambda text: wrapped(text, 72).encode(),
    "flowed": lambda text: wrapped(text, 76).replace("\n", " \r\n").encode(),
    "quoted twice": lambda text: textwrap.indent(wrapped(text, 60), ">> ", bool).encode(),
    "in a letter": lambda text: f"Dear Anna - here it is:\n\n{text}\n-- \nThe casino\n".encode(),
    "notepad's ansi": lambda text: text.encode("cp1252"),
    "ascii": lambda text: text.encode("ascii", "replace"),
    "piped in powershell": lambda text: text.encode().decode("cp437").encode("utf-16"),
    "read as cyrillic": lambda text: text.encode().decode("cp1251"),
    "read as mac roman": lambda text: text.encode().decode("mac_roman"),
    "no-break spaces": lambda text: text.replace(" ", "\xa0").encode(),
    "quoted-printable": lambda text: bytes(letter(text, cte="quoted-printable")),
    "base64": lambda text: bytes(letter(text, cte="base64")),
    "windows mail": lambda text: bytes(letter(text, charset="cp1252", cte="8bit")),
    "html": lambda text: bytes(letter(as_html(text), subtype="html", cte="quoted-printable")),
    "attached": lambda text: bytes(with_attached(letter("Here it is."), text.encode("utf-16"))),
    "twice in one mail": lambda text: bytes(with_attached(letter(text), text.encode())),
    "forwarded": lambda text: bytes(with_attached(letter("See below."), letter(text))),
    "linked": lambda text: linked(text, "{0}<http://{0}>"),
    "linked after a space": lambda text: linked(text, "{0} <https://safe.example/?url={0}&a=1>"),
    "linked in markdown": lambda text: linked(text, "[{0}](http://{0})"),
    "made an address": lambda text: linked(text, "http://{0}"),
}


@pytest.mark.parametrize("mail", MAILED.values(), ids=MAILED)
def test_a_receipt_checks_however_it_was_mailed(annas, mail):
    assert check_receipt(mail(annas.decode()), KEY) == check_receipt(annas, KEY)


def test_what_is_not_one_receipt_is_told_from_a_false_one(annas):
    for data, cause in ((b"", "lacks"), (annas * 2, "2 receipts"), (annas + bytes(2**20), "over")):
        with pytest.raises(Unreadable, match=cause):
            check_receipt(data, KEY)


def test_a_receipt_that_was_cut_short_is_unreadable_and_not_called_false(annas):
    for end in range(0, len(annas) - 1, 7):
        with pytest.raises(Unreadable):
            check_receipt(annas[:end], KEY)


def test_a_receipt_with_a_path_of_the_wrong_length_is_unreadable_and_not_called_false(receipts):
    read = next(each for text, _ in receipts if (each := Receipt.parse(text)).slip_path)
    for name in ("path", "slip_path"):
        path = getattr(read, name)
        for damaged in (path[1:], path + path[:1]):
            with pytest.raises(Unreadable, match="does not fit"):
                check_receipt(bytes(replace(read, **{name: damaged})), KEY)


def test_a_mail_with_two_different_receipts_is_refused(receipts):
    (one, _), (another, _), *_ = receipts
    with pytest.raises(Unreadable, match="several receipts"):
        check_receipt(bytes(with_attached(letter(one.decode()), another)), KEY)


def swapped_hands(entry, slip):
    entry["cards"][0][0], entry["cards"][1][0] = entry["cards"][1][0], entry["cards"][0][0]


def own_move(entry, slip):
    entry["moves"][-1][2] = "expiry"


def last_move_by_the_player(entry, slip):
    entry["moves"][-1][2] = "player"
    slip.setdefault("actions", []).append({"hand": entry["moves"][-1][0], "action": "stand"})


# For each: a pattern that the honest receipt must have, the change, and the refusal's words.
FORGERIES = {
    "seed": ("", lambda e, s: e.update(seed="0" * 64), "committed to"),
    "no seed": ("", lambda e, s: e.update(seed=None), "without its seed"),
    "mix": ("", lambda e, s: e.update(mix="0" * 64), "the shuffle gives"),
    "decks": ("", lambda e, s: e.update(decks=12 - e["decks"] + (e["decks"] == 6)), "the shuffle"),
    "last card": ("", lambda e, s: e["cards"].pop(), "before it was played out"),
    "hands": ("", swapped_hands, "was due to hand"),
    "extra move": ("", lambda e, s: e["moves"].append(["1", "stand", "rule"]), "do not call for"),
    "chart": (r'"chart"\]', lambda e, s: e["moves"][0].__setitem__(2, "player"), "hit, by chart"),
    "own move": (r'"stand","player"\]\].*"table":"uno"', own_move, "stand on hand . was ignored"),
    "silent hit": (
        '"hit","expiry"',
        lambda e, s: e.update(v=1, rules=None),
        "the move hit, by expiry, where .* the move stand, by expiry",
    ),
    "silent stand": (
        '"hit","expiry"',
        lambda e, s: next(m for m in e["moves"] if m[1:] == ["hit", "expiry"]).__setitem__(
            1, "stand"
        ),
        "the move stand, by expiry, where .* the move hit, by expiry",
    ),
    "move after silence": (
        r'"expiry"\],\["\w+","stand","expiry"\]\].*"table":"solo"',
        last_move_by_the_player,
        "the move stand, by player, where .* the move stand, by expiry",
    ),
    "client seed": (
        '"single"',
        lambda e, s: s["bets"][-1].update(client_seed="x"),
        "not made with",
    ),
    "box": ('"single"', lambda e, s: s["bets"][-1]["stakes"].popitem(), "was due to"),
    "stake": ('"live"', lambda e, s: s["bets"][-1]["stakes"].update({"1": 7}), "wagers|costs"),
    "win": ('"win","payout"', lambda e, s: s["settlement"].update(payout=1), "not the sum"),
    "unpaid": ("", lambda e, s: s.pop("settlement"), "its settlement"),
    "currency": ("", lambda e, s: s["settlement"].update(currency="USD"), "same currency"),
    "lost wager": ("", lambda e, s: s["settlement"]["lines"].pop(), "not those that the player"),
    "price": ('"outcome":"surrender"', lambda e, s: e.update(prices={}), "allow no"),
    "void": ('"lose"', lambda e, s: e.update(outcome="void"), "the rules give"),
}


def settled_ones(receipts, having=""):
    for data, paid in receipts:
        receipt = Receipt.parse(data)
        text = (receipt.entry + receipt.slip).decode()
        if paid and '"settled"' in text and re.search(having, text):
            yield json.loads(receipt.entry), json.loads(receipt.slip)


@pytest.mark.parametrize(("having", "forge", "cause"), FORGERIES.values(), ids=FORGERIES)
def test_a_correctly_signed_receipt_fails_if_it_breaks_the_rules(receipts, having, forge, cause):
    entry, slip = next(settled_ones(receipts, having))
    check_receipt(resigned(entry, slip), KEY)
    forge(entry, slip)
    with pytest.raises(NotProven, match=f"the house signed .*({cause})"):
        check_receipt(resigned(entry, slip), KEY)


def test_one_minor_unit_too_much_on_any_wager_fails(receipts):
    for entry, slip in settled_ones(receipts):
        for line in (settlement := slip["settlement"])["lines"]:
            more = [
                each | {"payout": each["payout"] + (each is line)} for each in settlement["lines"]
            ]
            forged = settlement | {"lines": more, "payout": settlement["payout"] + 1}
            with pytest.raises(NotProven, match="the rules give"):
                check_receipt(resigned(entry, slip | {"settlement": forged}), KEY)


def test_a_later_entry_asks_for_an_upgrade(receipts):
    entry, slip = next(settled_ones(receipts))
    rules = ({"dealer_hits_soft_17": True}, {"on_silence": "surrender"})
    entries = [entry | {"v": 3}, *(entry | {"v": 2, "rules": each} for each in rules)]
    for later in (*((each, slip) for each in entries), (entry, slip | {"v": 2})):
        with pytest.raises(UpgradeNeeded, match="upgrade blackjack"):
            check_receipt(resigned(*later), KEY)


def test_a_stacked_shoe_is_signed_and_its_receipt_convicts_the_house(tmp_path):
    table = single_table("A A 9 K K T").bet({"1": 100, "2": 100})
    with pytest.raises(NotProven, match="card 1 is AS, and the shuffle gives"):
        check_receipt(signed(tmp_path, table.lines).receipt("t", 1, "p"), KEY)


def test_a_flood_of_the_longest_refusals_still_gives_a_receipt(tmp_path):
    table, player = single_table(), "\1" * 128
    for number in range(100):
        id_, stakes = f"{number:\1>128}", {f"{n:08}": 2**53 - 1 for n in range(16)}
        table.bet(stakes, player, id=id_, client_seed="\1" * 128)
        if number < 70:
            table.withdraw(f"{number:\2>128}", player)
    receipt = signed(tmp_path, table.void().lines).receipt("t", 1, player)
    slip = check_receipt(receipt, KEY).slip
    assert (len(slip.refusals), len(slip.withdrawn)) == (64, 64)
    assert len(wrapped(receipt.decode(), 40).encode("utf-16")) < RECEIPT_BYTES_MAX


def test_there_is_no_receipt_for_a_stranger_an_open_round_or_another_history(tmp_path):
    table = live_table().bet({"1": 100})
    site = signed(tmp_path, table.lines)
    with pytest.raises(NotSignedYet, match="has not ended"):
        site.receipt("t", 1, "p")
    table.show(player="onlooker").void()
    with pytest.raises(NotSignedYet, match="does not have round 1"):
        site.receipt("t", 1, "p")
    with pytest.raises(NoReceipt, match="no part"):
        site.sign(table.lines).receipt("t", 1, "onlooker")
    site.lines = live_table().bet({"1": 200}).void().lines
    with pytest.raises(NotProven, match="another history"):
        site.receipt("t", 1, "p")


@pytest.mark.long
def test_the_commands_give_and_check_a_receipt(tmp_path):
    key = blackjack("notary", "keygen", tmp_path / "key", "--origin", "a.example/log").stdout
    record, log = DATA / "golden-v1.jsonl", ("--log", tmp_path / "log")
    assert (
        blackjack("notary", "run", record, "--signing-key", tmp_path / "key", *log).returncode == 0
    )
    which = ("--table", "roma", "--round", 1, "--player", "anna")
    receipt = blackjack("audit", "receipt", record, *log, *which).stdout
    done = blackjack("audit", "verify-receipt", "-", "--log-key", key.decode(), stdin=receipt)
    assert done.returncode == 0
    assert "anna staked 20.00 EUR and was paid 40.00 EUR: +20.00 EUR" in done.stdout.decode()
    assert {(tmp_path / name).stat().st_mode & 0o777 for name in ("key", "key.state")} == {0o600}


@pytest.mark.long
def test_verify_receipt_fails_an_underpayment_and_can_not_run_on_another_file(tmp_path):
    events = golden_events("roma")
    paid = first(events, "player_settled", player="anna")
    paid["payout"] = paid["lines"][0]["payout"] = 3999
    receipt = signed(tmp_path, rechained(events)).receipt("roma", 1, "anna")
    done = blackjack("audit", "verify-receipt", "-", "--log-key", KEY, stdin=receipt)
    assert (done.returncode, done.stdout[:5]) == (1, b"FAIL:")
    assert b"has the payout 3999 (win), and the rules give 4000" in done.stdout
    done = blackjack("audit", "verify-receipt", "golden-v1.jsonl", "--log-key", KEY)
    assert (done.returncode, b"not a receipt" in done.stderr) == (2, True)
