"""The part of an archive that an extract needs."""

from collections.abc import Iterator

from blackjack.log.archive.reader import Archive
from blackjack.log.extract import Selection
from blackjack.log.lines import NumberedLine


def lines_for(archive: Archive, selection: Selection) -> Iterator[NumberedLine]:
    for part in archive.segments():
        if not selection.tables or not selection.tables.isdisjoint(archive.index_of(part)):
            for _, run in archive.runs_of(part, selection.has_table):
                yield from run
