"""Requiring a witness: in the receipt check, the audit and the commands that make receipts."""

import json
import textwrap
import time

import pytest

from blackjack.audit.cli.verify_receipt import receipt_lines
from blackjack.common.errors import CannotRun
from blackjack.record.period import Period
from blackjack_contracts.receipts import NotCosigned, NotProven, Unreadable, check_receipt
from blackjack_contracts.receipts.cosignatures import WitnessKey
from blackjack_contracts.receipts.notes import Note
from tests.notary.signing import KEY, SECRET, Signed, command_ends, signed
from tests.reports.reporting import audit
from tests.support.forger import golden_lines
from tests.support.tools import blackjack
from tests.support.witnesses import Cosigner, litewitness

ONE, TWO = Cosigner(), Cosigner("two.example", 2)
WHEN = "2027-01-15 08:00:00 UTC"
ANNAS = ("--table", "roma", "--round", 1, "--player", "anna")


@pytest.fixture
def log(tmp_path):
    return signed(tmp_path, golden_lines())


def receipt_of(log):
    return log.receipt("roma", 1, "anna")


def verify_receipt(log, *keys):
    flags = [part for key in keys for part in ("--witness-key", key)]
    done = blackjack(
        "audit", "verify-receipt", "-", "--log-key", KEY, *flags, stdin=receipt_of(log)
    )
    return done.returncode, done.stdout.decode()


def test_a_real_witness_is_named_with_its_time_by_the_receipt_check_and_the_audit(tmp_path):
    with litewitness(KEY) as witness:
        log = Signed(tmp_path).sign(golden_lines(), [witness.address])
    ((name, when),) = check_receipt(receipt_of(log), KEY, [witness.key]).cosignatures
    assert name == "witness.example/one" and abs(when / 1000 - time.time()) < 120
    words = f"cosigned by the witness {name} on {Period().show(when)} UTC"
    (key_file := tmp_path / "witness.pub").write_text(witness.key + "\n")
    status, said = verify_receipt(log, key_file)
    assert status == 0 and words in said and "PASS: the signature, 1 cosignature, the" in said
    for command, *flags in (["verify"], ["round", *ANNAS], ["report"]):
        done = audit(command, golden_lines(), *flags, *log.flags, "--witness-key", witness.key)
        assert done.exit_code == 0 and words in " ".join(done.output.split())


def test_a_signature_whose_key_was_not_given_is_said_to_be_unchecked(log):
    ONE.cosign(log.checkpoint)
    TWO.cosign(log.checkpoint, claims=5)
    checked = check_receipt(receipt_of(log), KEY, ONE.key)
    assert checked.cosignatures == (("witness.example/one", 1_800_000_000_000),)
    assert checked.unchecked_signatures == ("two.example",)
    status, said = verify_receipt(log)
    assert status == 0 and "cosign" not in said
    assert "names of witness.example/one and two.example were not checked" in said
    done = audit("verify", golden_lines(), *log.flags, "--witness-key", ONE.key)
    assert done.exit_code == 0 and WHEN in done.output
    assert "a signature in the name of two.example was not checked" in done.output


def test_a_line_with_the_logs_name_and_another_key_is_unchecked_too(log):
    Cosigner("casino.example/log").cosign(log.checkpoint)
    assert check_receipt(receipt_of(log), KEY).unchecked_signatures == ("casino.example/log",)


def test_an_unchecked_name_stays_text_and_many_are_counted(log):
    lines = "".join(f"— \x1b[2J{n}{'x' * 500} AAAAAAAA\n" for n in range(40))
    log.checkpoint.write_bytes(log.checkpoint.read_bytes() + lines.encode())
    said = verify_receipt(log)[1]
    assert "\x1b" not in said and "and 24 more were not checked" in said and len(said) < 4000


@pytest.mark.parametrize(
    ("cosign", "kind", "cause"),
    [
        (lambda path: None, NotCosigned, "has not cosigned the checkpoint"),
        (Cosigner(seed=3).cosign, NotCosigned, "has not cosigned the checkpoint"),
        (lambda path: ONE.cosign(path, claims=1_700_000_000), NotProven, "is false"),
        (lambda path: [ONE.cosign(path), ONE.cosign(path, claims=5)], NotProven, "is false"),
        (lambda path: ONE.cosign(path, 2**63), NotProven, "states an impossible time"),
    ],
)
def test_a_missing_or_false_cosignature_fails(log, cosign, kind, cause):
    TWO.cosign(log.checkpoint)
    cosign(log.checkpoint)
    with pytest.raises(NotProven, match=cause) as raised:
        check_receipt(receipt_of(log), KEY, [TWO.key, ONE.key])
    assert raised.type is kind
    flags = ("--witness-key", TWO.key, "--witness-key", ONE.key)
    done = audit("verify", golden_lines(), *log.flags, *flags, "--json")
    (finding,) = json.loads(done.stdout)["findings"]
    assert (done.exit_code, finding["kind"]) == (1, "witness") and cause in finding["detail"]


def test_verify_receipt_tells_an_outage_from_a_forgery(log):
    status, said = verify_receipt(log, ONE.key)
    assert status == 1 and "ask for a new receipt" in said and "a second log" in said
    TWO.cosign(log.checkpoint, claims=5)
    assert verify_receipt(log, ONE.key, TWO.key) == (
        1,
        "FAIL: the cosignature of the witness two.example is false.\n",
    )


def test_a_cosignature_of_another_checkpoint_is_false(log):
    other = Note.parse(log.checkpoint.read_bytes()).checkpoint._replace(root=bytes(32))
    moved = "— {} {}\n".format(*ONE.line(other)).encode()
    with pytest.raises(NotProven, match="is false"):
        check_receipt(receipt_of(log) + moved, KEY, [ONE.key])


def test_of_two_cosignatures_by_one_witness_the_earlier_counts(log):
    for seconds in (1_800_000_009, 1_800_000_001):
        ONE.cosign(log.checkpoint, seconds)
    (only,) = check_receipt(receipt_of(log), KEY, [ONE.key, ONE.key]).cosignatures
    assert only.time == 1_800_000_001_000


def test_a_cosignature_survives_mail_and_one_that_is_cut_short_accuses_nobody(log):
    ONE.cosign(log.checkpoint)
    text = receipt_of(log).decode()
    *rest, last = text.splitlines()
    linked = text.replace(ONE.name, f"[{ONE.name}](https://{ONE.name})")
    wrapped = ["\n> ".join([*rest, *textwrap.wrap(last, width)]) for width in range(30, 130)]
    for mailed in (linked, text[:-2] + "\n=\n", *wrapped):
        assert check_receipt(f"{mailed}\nYours, Anna", KEY, [ONE.key]).cosignatures
    with pytest.raises(Unreadable):
        check_receipt(text[:-20], KEY, [ONE.key])


def test_audit_receipt_waits_for_a_required_witness(log):
    flags = (*ANNAS, "--log", log.log, "--witness-key", ONE.key)
    with pytest.raises(CannotRun, match="has not cosigned the checkpoint"):
        audit("receipt", golden_lines(), *flags)
    ONE.cosign(log.checkpoint)
    assert check_receipt(audit("receipt", golden_lines(), *flags).stdout, KEY, ONE.key)


def test_in_an_outage_a_round_that_was_cosigned_before_still_has_a_receipt(tmp_path):
    lines = golden_lines()
    early = lines[: next(end for end in command_ends(lines) if ends_annas_round(lines[:end]))]
    with litewitness(KEY) as witness:
        log = Signed(tmp_path).sign(early, [witness.address])
        before = receipt_of(log).decode()
        witness.stop()
        log.sign(lines, [witness.address])
    flags = ("--log", log.log, "--witness-key", witness.key)
    assert audit("receipt", lines, *ANNAS, *flags).stdout == before != receipt_of(log).decode()
    assert check_receipt(before, KEY, witness.key).cosignatures
    with pytest.raises(CannotRun, match="has not cosigned"):  # Her latest round came later.
        audit("receipt", lines, "--player", "anna", *flags)
    with pytest.raises(CannotRun, match="has not cosigned"):
        audit("receipt", lines, *ANNAS, *flags, "--witness-key", TWO.key)
    (kept,) = (log.log / "cosigned").iterdir()
    for damaged in (b"<html>", kept.read_bytes()[:-30] + b"A" * 27 + b"==\n"):
        kept.write_bytes(damaged)
        with pytest.raises(CannotRun, match="has not cosigned"):
            audit("receipt", lines, *ANNAS, *flags)


def ends_annas_round(lines):
    return any(b'"round_ended"' in line and b'"roma"' in line for line in lines)


@pytest.mark.parametrize(("seconds_early", "is_noted"), [(30, False), (3600, True)])
def test_a_cosignature_from_before_the_round_ended_is_pointed_out(log, seconds_early, is_noted):
    ended = check_receipt(receipt_of(log), KEY).entry.time // 1000
    ONE.cosign(log.checkpoint, ended - seconds_early)
    said = "\n".join(receipt_lines(check_receipt(receipt_of(log), KEY, ONE.key)))
    assert ("cosigned the round before the time at which the house says" in said) == is_noted


def test_one_witness_key_may_be_the_bytes_of_its_file(log):
    ONE.cosign(log.checkpoint)
    (only,) = check_receipt(receipt_of(log), KEY, ONE.key.encode("utf-16")).cosignatures
    assert only.witness == ONE.name


def test_a_witness_key_in_place_of_the_logs_is_named(log):
    with pytest.raises(Unreadable, match="a witness's key, and not the log's"):
        check_receipt(receipt_of(log), ONE.key, KEY)


def test_a_witness_key_without_a_log_is_refused():
    done = audit("verify", golden_lines(), "--witness-key", ONE.key)
    assert done.exit_code == 2 and "--log and --log-key" in done.stderr


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (KEY, "may be a log's key"),
        (SECRET, "a secret signing key"),
        (ONE.key.replace("one", "two"), "copied wrongly"),
        (ONE.key[:-4], "NAME.ID.BASE64"),
    ],
)
def test_a_wrong_witness_key_is_explained_and_never_quoted(text, cause):
    with pytest.raises(Unreadable, match=cause) as raised:
        WitnessKey.parse(text)
    assert text[-20:] not in str(raised.value)
