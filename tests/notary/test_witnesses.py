"""The notary and its witnesses: the real litewitness, and a stand-in for the wrong answers."""

import re
import shutil
import signal
import subprocess
import threading
import time
from contextlib import closing, contextmanager

import httpx
import pytest
from structlog.testing import capture_logs

from blackjack.common.errors import CannotRun
from blackjack.notary.folder import LogFolder
from blackjack.notary.key import SigningKey, load_signing_key
from blackjack.notary.metrics import witness_metrics
from blackjack.notary.signed_log.reader import SignedLog
from blackjack.notary.witnesses import cosigning, protocol
from blackjack.notary.witnesses.options import WitnessAddress
from blackjack_contracts.receipts.cosignatures import NotCosigned
from blackjack_contracts.receipts.notes import Note
from tests.notary.signing import KEY, Signed, feed, made_up
from tests.support.manual import assert_documented, total
from tests.support.tools import BLACKJACK, DATA, blackjack, clean_environment, json_lines
from tests.support.witnesses import Cosigner, litewitness, stand_in, until

GOLDEN = DATA / "golden-v1.jsonl"


@pytest.fixture
def site(tmp_path):
    return Signed(tmp_path)


@pytest.fixture
def witness():
    with litewitness(KEY) as witness:
        yield witness


@pytest.fixture(autouse=True)
def quick_retries(monkeypatch):
    monkeypatch.setattr(cosigning, "RETRY_SECONDS", 0.05)


@contextmanager
def writing(site, *witnesses):
    addresses = [getattr(each, "address", each) for each in witnesses]
    with closing(LogFolder(site.log, load_signing_key(site.key_file), addresses)) as folder:
        folder.resume()
        yield folder


def grow(folder, size, table="t"):
    if entries := made_up(folder.tree.size, size, table):
        folder.add(entries)
    folder.publish(entries)
    folder.settle(wait=True, is_last=True)


def published(site):
    return Note.parse(site.checkpoint.read_bytes())


def is_cosigned(site, witness):
    try:
        return bool(witness.address.key.cosignature_on(published(site)))
    except NotCosigned:
        return False


def metric(folder, name, **labels):
    families = witness_metrics(folder.cosigning.witnesses)
    samples = [each for family in families for each in family.samples]
    name = f"blackjack_notary_witness_{name}"
    (value,) = (s.value for s in samples if s.name == name and labels.items() <= s.labels.items())
    return value


def failure(folder):
    (witness,) = folder.cosigning.witnesses
    return witness.failure.reason, str(witness.failure)


def run(site, *flags, record=GOLDEN):
    own = ("--signing-key", site.key_file, "--log", site.log)
    return blackjack("notary", "run", record, *own, *flags)


def test_two_witnesses_cosign_each_checkpoint_as_the_log_grows(site, witness):
    sizes = [0, 1, 2, 3, 4, 6, 7, 8, 12, 13, 255, 256, 257, 300, 512, 768, 1025]
    with litewitness(KEY, "two.example") as second, writing(site, witness, second) as folder:
        for size in sizes:
            grow(folder, size)
            assert published(site).checkpoint.size == size
            assert is_cosigned(site, witness) and is_cosigned(site, second)
    assert abs(witness.address.key.cosignature_on(published(site)).time / 1000 - time.time()) < 60


def test_a_restarted_notary_learns_the_size_that_the_witness_has(site, witness):
    for size, witnesses in [(5, [witness]), (300, []), (700, [witness])]:
        with writing(site, *witnesses) as folder:
            grow(folder, size)
        assert is_cosigned(site, witness) == bool(witnesses)


def test_a_restart_keeps_the_earlier_cosignature(site):
    with stand_in() as witness:
        with writing(site) as folder:
            grow(folder, 3)
        witness.cosign(site.checkpoint, 1_700_000_000)
        before = site.checkpoint.read_bytes()
        with writing(site, witness) as folder:
            folder.settle(wait=True, is_last=True)
    assert site.checkpoint.read_bytes() == before


def test_a_restarted_witness_cosigns_the_very_next_checkpoint(site, witness):
    with writing(site, witness) as folder:
        grow(folder, 5)
        witness.stop()
        witness.start()
        grow(folder, 9)
    assert is_cosigned(site, witness)


def test_the_log_grows_through_an_outage_and_is_cosigned_afterwards_while_idle(site, witness):
    with writing(site, witness) as folder, capture_logs() as logged:
        grow(folder, 5)
        witness.stop()
        grow(folder, 9)
        grow(folder, 20)
        assert published(site).checkpoint.size == 20 and not is_cosigned(site, witness)
        assert metric(folder, "missing_seconds") > 0 and not metric(folder, "sees_fork")
        assert metric(folder, "failures_total", reason="unreachable") >= 2
        witness.start()
        until(lambda: folder.settle() and is_cosigned(site, witness))
        assert metric(folder, "missing_seconds") == 0
    assert [line["event"] for line in logged] == ["witness_failed", "witness_recovered"]


@pytest.mark.long
def test_a_hung_witness_holds_back_one_checkpoint_and_never_the_reading(site, witness):
    with litewitness(KEY, "two.example") as second, writing(site, witness, second) as folder:
        grow(folder, 5)
        witness.process.send_signal(signal.SIGSTOP)
        folder.add(entries := made_up(5, 6))
        folder.publish(entries)
        assert not folder.settle() and published(site).checkpoint.size == 5
        until(lambda: folder.settle() and folder.cosigning.witnesses[0].failure)
        assert is_cosigned(site, second) and published(site).checkpoint.size == 6
        until(lambda: folder.settle() and folder.cosigning.witnesses[0].request)
        retry = folder.cosigning.witnesses[0].request
        folder.add(entries := made_up(6, 7))
        folder.publish(entries)
        folder.settle(wait=True)
        assert published(site).checkpoint.size == 7 and not retry.done()
        witness.process.send_signal(signal.SIGCONT)
        until(lambda: folder.settle() and is_cosigned(site, witness))
        assert is_cosigned(site, second)


@pytest.mark.parametrize(
    ("size", "cause"),
    [
        (7, "it has cosigned 9 entries of this log, which now has only 7"),
        (9, "it has cosigned another history of this log's first 9 entries"),
        (12, "it has cosigned another history of this log's first 9 entries"),
    ],
)
def test_a_fork_is_refused_and_has_its_own_metric_and_log_event(tmp_path, witness, size, cause):
    with writing(Signed(tmp_path / "true"), witness) as folder:
        grow(folder, 9)
    with writing(fork := Signed(tmp_path / "fork"), witness) as folder, capture_logs() as logged:
        grow(folder, size, table="other")
        assert not is_cosigned(fork, witness) and failure(folder) == ("inconsistent", cause)
        witness.stop()
        until(lambda: folder.settle() and failure(folder)[0] == "unreachable")
        assert metric(folder, "sees_fork") == 1
    assert (logged[0]["event"], logged[0]["log_level"]) == ("witness_sees_fork", "error")


def test_the_fork_alarm_ends_if_the_log_grows_again_with_the_same_history(tmp_path, witness):
    with writing(Signed(tmp_path / "lost"), witness) as folder:
        grow(folder, 9)
    with writing(again := Signed(tmp_path / "again"), witness) as folder:
        grow(folder, 4)
        assert metric(folder, "sees_fork") == 1
        grow(folder, 12)
        assert is_cosigned(again, witness) and metric(folder, "sees_fork") == 0


@pytest.mark.parametrize("trusted", [None, SigningKey("casino.example/log", bytes(32)).verifier])
def test_a_witness_that_does_not_know_the_log_or_its_key_refuses(site, trusted):
    with litewitness(trusted and str(trusted)) as witness, writing(site, witness) as folder:
        grow(folder, 3)
    assert failure(folder)[0] == "refused" and "does not know this log" in failure(folder)[1]


def test_a_cosignature_by_another_key_than_was_given_is_not_published(site, witness):
    with writing(site, WitnessAddress(witness.url, Cosigner(witness.name).verifier)) as folder:
        grow(folder, 3)
    assert failure(folder) == ("bad_answer", "it signed with a key other than its --witness-key")
    assert len(published(site).signatures) == 1


def said(line):
    return "— {} {}\n".format(*line).encode()


@pytest.mark.parametrize(
    ("answer", "reason", "cause"),
    [
        (lambda w, c: (200, b"<html>\xff\x1b[2J"), "bad_answer", "is not a cosignature"),
        (lambda w, c: (200, b""), "bad_answer", "is not a cosignature"),
        (lambda w, c: (200, said(w.line(c, claims=5))), "bad_answer", "is false"),
        (lambda w, c: (200, said(w.line(c._replace(size=2)))), "bad_answer", "is false"),
        (lambda w, c: (200, said(w.line(c, 2**62))), "bad_answer", "an impossible time"),
        (lambda w, c: (200, said(w.line(c))[:-9] + b"\n"), "bad_answer", "the wrong length"),
        (lambda w, c: (200, said(w.line(c)) * 1000), "bad_answer", "longer than 65,536 bytes"),
        (lambda w, c: (409, b"many\n"), "bad_answer", "409 without a size"),
        (lambda w, c: (409, b"1\n"), "bad_answer", "another size"),
        (lambda w, c: (409, b"3\n"), "inconsistent", "another history"),
        (lambda w, c: (404, b""), "refused", "does not know this log"),
        (lambda w, c: (307, b""), "refused", "HTTP status 307"),
        (lambda w, c: (503, b""), "unreachable", "HTTP status 503"),
    ],
)
def test_a_wrong_answer_is_named_and_nothing_of_it_is_published(site, answer, reason, cause):
    with stand_in() as witness, writing(site, witness) as folder:
        witness.answer = lambda checkpoint: answer(witness, checkpoint)
        grow(folder, 3)
    assert failure(folder)[0] == reason and cause in failure(folder)[1]
    assert len(published(site).signatures) == 1 and published(site).checkpoint.size == 3


def test_only_the_verified_line_of_an_answer_is_published(site):
    with stand_in() as witness, writing(site, witness) as folder:
        other = Cosigner("other.example", 2)
        witness.answer = lambda c: (200, said(other.line(c)) + said(witness.line(c)))
        grow(folder, 3)
    assert published(site).signatures[1:] == (witness.line(published(site).checkpoint),)


def test_a_late_answer_about_an_earlier_checkpoint_is_not_published(site, monkeypatch):
    monkeypatch.setattr(cosigning, "ANSWER_SECONDS", 0.2)
    monkeypatch.setattr(protocol, "ANSWER_SECONDS", 30)
    with stand_in() as witness, writing(site, witness) as folder:
        honest, may_answer = witness.answer, threading.Event()
        witness.answer = lambda checkpoint: may_answer.wait(30) and honest(checkpoint)
        for size in (3, 4):
            folder.add(entries := made_up(folder.tree.size, size))
            folder.publish(entries)
            folder.settle(wait=True)
        may_answer.set()
        until(lambda: folder.settle() and is_cosigned(site, witness))
    assert published(site).signatures[1:] == (witness.line(published(site).checkpoint),)


@pytest.mark.parametrize("is_state_lost", [False, True])
def test_a_crash_after_the_request_never_contradicts_the_witness(tmp_path, is_state_lost):
    """The files are copied at the moment when the witness is asked, as a crash would leave them."""
    site, crashed, asked = Signed(tmp_path / "site"), tmp_path / "crashed", []
    lines = GOLDEN.read_bytes().splitlines()
    with stand_in() as witness:
        honest = witness.answer

        def answer(checkpoint):
            if checkpoint.size and not asked:
                shutil.copytree(site.folder, crashed)
                asked.append(checkpoint)
            return honest(checkpoint)

        witness.answer = answer
        site.sign(lines, [witness.address])
    after = Signed(crashed)
    assert published(after).checkpoint.size == 0
    if is_state_lost:
        after.state.unlink()
        with pytest.raises(CannotRun, match="could fork it"), after.notary():
            pass
    else:
        with after.notary():
            assert SignedLog(str(after.log)).checkpoint == asked[0]


def test_an_idle_notary_fetches_the_cosignature_that_its_last_run_lacked(site, witness):
    with site.notary() as notary:
        feed(notary, GOLDEN.read_bytes().splitlines())
        notary.finish()
    with site.notary(witnesses=[witness.address]) as notary:
        until(lambda: notary.tick() or is_cosigned(site, witness))


@pytest.mark.long
def test_a_single_run_says_how_it_ended_with_each_witness(tmp_path, site, witness):
    witness.stop()
    done = run(site, *witness.flags)
    assert done.returncode == 0 and b"one has NOT cosigned the checkpoint: the req" in done.stderr
    witness.start()
    done = run(site, *witness.flags)
    assert done.stdout.endswith(b"The witness witness.example/one has cosigned the checkpoint.\n")
    assert is_cosigned(site, witness)
    (empty := tmp_path / "empty").touch()
    done = run(Signed(tmp_path / "fork"), *witness.flags, record=empty)
    assert done.returncode == 2 and b"The log may have forked" in done.stderr


@pytest.mark.parametrize(
    ("flags", "error"),
    [
        ("--witness URL", "one --witness-key for each --witness"),
        ("--witness-key KEY", "one --witness-key for each --witness"),
        ("--witness URL --witness-key KEY " * 2, "name the same witness"),
        ("--witness witness.invalid --witness-key KEY", "must be an http:// or https:// URL"),
        ("--witness http://witness..invalid --witness-key KEY", "must be an http://"),
        ("--witness http://a%3Ab:c@witness.invalid --witness-key KEY", "must be Latin-1"),
        (f"--witness URL --witness-key {KEY}", "it may be a log's key"),
    ],
)
def test_wrong_flags_are_refused_before_anything_is_signed(site, flags, error):
    with stand_in() as witness:
        done = run(site, *flags.replace("URL", witness.url).replace("KEY", witness.key).split())
    assert done.returncode == 2 and error in done.stderr.decode() and not site.log.exists()
    assert b"crashed" not in done.stderr


@pytest.mark.long
def test_a_following_notary_reports_an_outage_in_its_metrics_and_its_log(tmp_path, site, witness):
    witness.stop()
    own = ("--signing-key", site.key_file, "--log", site.log, "--follow", "--http-port", "0")
    with (logged := tmp_path / "logged").open("w") as errors:
        command = [*BLACKJACK, "notary", "run", GOLDEN, *own, *witness.flags]
        process = subprocess.Popen(command, stderr=errors, cwd=tmp_path, env=clean_environment())
    try:
        port = until(lambda: re.search(r'"http_port": ?(\d+)', logged.read_text()))[1]
        until(lambda: site.checkpoint.exists() and published(site).checkpoint.size)

        def missing_seconds():
            scraped = httpx.get(f"http://127.0.0.1:{port}/metrics", trust_env=False).content
            return total(scraped, "notary_witness_missing_seconds", witness=witness.name)

        until(missing_seconds)
        witness.start()
        until(lambda: is_cosigned(site, witness) and not missing_seconds())
        process.terminate()
        assert process.wait(30) == 0 and is_cosigned(site, witness)
    finally:
        process.kill()
        process.wait()
    assert_documented(lines := json_lines(logged.read_bytes()))
    assert {"witness_failed", "witness_recovered"} <= {line["event"] for line in lines}


@contextmanager
def far_away(witness, seconds):
    """The real witness, whose answers take this long to come back."""
    with stand_in() as relay, httpx.Client(trust_env=False) as client:

        def reply(request):
            answer = client.post(f"{witness.url}/add-checkpoint", content=request)
            time.sleep(seconds)
            return answer.status_code, answer.content

        relay.reply = reply
        yield WitnessAddress(relay.url, witness.address.key)


def test_a_witness_that_needs_most_of_its_time_for_each_request_cosigns(site, witness, monkeypatch):
    """After a restart the first request only learns the witness's size, so it takes two."""
    for module in (protocol, cosigning):
        monkeypatch.setattr(module, "ANSWER_SECONDS", 2)
    with writing(site, witness) as folder:
        grow(folder, 3)
    with far_away(witness, 1.05) as slow, writing(site, slow) as folder:
        grow(folder, 5)
    assert is_cosigned(site, witness)


def test_an_outage_leaves_each_witness_its_last_cosigned_checkpoint(site, witness):
    def kept(each):
        log = SignedLog(str(site.log)).last_cosigned_by(each.address.key)
        each.address.key.cosignature_on(log.note)
        return log.size

    with litewitness(KEY, "two.example") as second:
        with writing(site, witness, second) as folder:
            grow(folder, 3)
            grow(folder, 5)
            assert not (site.log / "cosigned").exists()
            second.stop()
            grow(folder, 7)
            grow(folder, 9)
        witness.stop()
        with writing(site, witness, second) as folder:
            grow(folder, 300)
    assert (kept(witness), kept(second)) == (9, 5)
