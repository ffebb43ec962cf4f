"""A followed file is read soon after it grows."""

from blackjack.record import files
from blackjack.record.progress import Progress


def test_a_new_line_ends_the_wait_at_the_next_check(tmp_path, monkeypatch):
    (journal := tmp_path / "events.jsonl").touch()
    slept = []

    def sleep(seconds):
        slept.append(seconds)
        if len(slept) == 2:
            journal.write_bytes(b'{"v":1}\n')

    monkeypatch.setattr(files.time, "sleep", sleep)
    batches = files.read_file(str(journal), Progress(), 1024, follow=True)
    assert [next(batches), next(batches)] == [[], [(1, b'{"v":1}')]]
    assert slept == [0.02, 0.02]
    batches.close()
