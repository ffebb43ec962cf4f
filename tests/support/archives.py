"""Archives of true records, made in this process."""

from blackjack.archive import writer
from blackjack.record.archive.reader import Archive
from blackjack.record.follower.intake import Intake


def feed(projection, lines):
    intake = Intake(projection)
    intake.take(enumerate(lines, 1))
    intake.finish()
    return projection


def archived(lines, url):
    feed(writer.ArchiveWriter(str(url)), lines).finish()
    return Archive(str(url))


def lines_in(url):
    return [line for _, line in Archive(str(url)).lines()]


def with_small_segments(monkeypatch, size=6000, to_a_volume=4):
    monkeypatch.setattr(writer, "SEGMENT_BYTES", size)
    monkeypatch.setattr(writer, "VOLUME_SEGMENTS", to_a_volume)


def saved(path, lines):
    path.write_bytes(b"".join(line + b"\n" for line in lines))
    return path


def commands_end(lines, about):
    """The first place from `about` on at which no command is under way."""
    return next(n for n in range(about, len(lines) + 1) if b'"end":true' in lines[n - 1])
