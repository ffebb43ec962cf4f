"""Commands as JSON Lines in, events out. No answer ever waits for more input."""

import os
import select
from typing import BinaryIO

import structlog

from blackjack.common.errors import CannotRun
from blackjack.record.lines import CHUNK_BYTES, LineSplitter
from blackjack.serve.runtime.house import House

log = structlog.get_logger()


def run_pipe(house: House, source: int, output: BinaryIO) -> int:
    """Serve the descriptor `source` to its end, and return how many lines were dead letters."""
    splitter, dead_letters, is_open = LineSplitter(), 0, True
    while True:
        _print(house.commit(), output)
        if not is_open:
            return dead_letters
        if select.select([source], [], [], house.seconds_to_next_expiry())[0]:
            chunk = os.read(source, CHUNK_BYTES)
            is_open = bool(chunk)
            for number, line in splitter.feed(chunk):
                if letter := house.take(line):
                    dead_letters += 1
                    fields = letter.model_dump(exclude_none=True, exclude={"v"})
                    log.warning("dead_letter", line=number, cause=letter.id, **fields)
        house.expire_due_windows()


def _print(events: bytes, output: BinaryIO) -> None:
    try:
        output.write(events)
        output.flush()
    except OSError as error:
        raise CannotRun(f"Can't print the events: {error.strerror}.") from None
