"""A fetch's bytes become records, a bounded share at a time.

A few compressed kilobytes can hold gigabytes, so a batch is measured before it is decoded.
"""

import mmap
import struct
from collections.abc import Iterator, Sequence
from itertools import islice
from typing import Any, NamedTuple, Protocol

import cramjam
from aiokafka.errors import CorruptRecordException
from aiokafka.record.default_records import DefaultRecordBatch

BATCH_BYTES_MAX = 33_554_432  # Decompressed. Kafka's clients make batches of about a megabyte.
TAKE_BYTES_MAX = 1_048_576  # From one partition at a time, plus one batch.
TAKE_RECORDS_MAX = 10_000

_PREFIX = struct.Struct(">qi")  # A batch's first offset, and the length of the rest.
_HEADER_BYTES = 61
_GZIP, _SNAPPY, _LZ4, _ZSTD = 1, 2, 3, 4
_CODECS: dict[int, Any] = {_GZIP: cramjam.gzip, _LZ4: cramjam.lz4, _ZSTD: cramjam.zstd}
_SNAPPY_RATIO_MAX = 22  # Its format allows no more.

Headers = Sequence[tuple[str, bytes | None]]


class Record(Protocol):
    offset: int
    timestamp: int
    key: bytes | None
    value: bytes | None
    headers: Headers


class Undecodable(NamedTuple):
    """An offset at which no record could be read."""

    offset: int
    error: str


class Batches:
    """`aborted` lists each aborted transaction's producer and first offset."""

    def __init__(self, data: bytes, position: int, aborted: list[tuple[int, int]]) -> None:
        self.position = position
        self._batches = _whole_batches(data)
        self._next = next(self._batches, None)
        self._records: Iterator[Record | Undecodable] | None = None  # Of a batch half taken.
        self._batch_end = position
        self._to_abort = sorted(aborted, key=lambda each: -each[1])
        self._aborting: set[int] = set()

    @property
    def is_done(self) -> bool:
        return self._next is None and self._records is None

    def take(self) -> list[Record | Undecodable]:
        taken: list[Record | Undecodable] = []
        size = 0
        while size < TAKE_BYTES_MAX:
            if self._records is None:
                if self._next is None:
                    break
                size += self._open(self._next)
                self._next = next(self._batches, None)
            taken += islice(self._records or (), TAKE_RECORDS_MAX - len(taken))
            if len(taken) == TAKE_RECORDS_MAX:
                self.position = taken[-1].offset + 1
                break
            self.position, self._records = max(self.position, self._batch_end), None
        return taken

    def _open(self, data: bytes) -> int:
        """Begin the next batch, and return the bytes that it will take."""
        batch = DefaultRecordBatch(data)
        self._batch_end = batch.next_offset
        while self._to_abort and self._to_abort[-1][1] < batch.next_offset:
            self._aborting.add(self._to_abort.pop()[0])
        if batch.is_control_batch:  # It is never read, since compaction may have emptied it.
            self._aborting.discard(batch.producer_id)
            return 0
        if batch.is_transactional and batch.producer_id in self._aborting:
            return 0
        size = _decoded_size(batch.compression_type, data)
        self._records = _records_of(batch, max(self.position, batch.base_offset), size)
        return size or 0


def _whole_batches(data: bytes) -> Iterator[bytes]:
    """Yield the whole batches. A fetch may end inside one, which is left out."""
    start = 0
    while start + _PREFIX.size <= len(data):
        end = start + _PREFIX.size + _PREFIX.unpack_from(data, start)[1]
        if end > len(data):
            return
        yield data[start:end]
        start = end


def _decoded_size(codec: int, data: bytes) -> int | None:
    """Return an upper bound on a batch's size, or None if it is damaged or past the limit."""
    if codec not in _CODECS:
        return len(data) * (_SNAPPY_RATIO_MAX if codec == _SNAPPY else 1)
    with mmap.mmap(-1, BATCH_BYTES_MAX) as room:  # Only the pages that are written take memory.
        try:
            return int(_CODECS[codec].decompress_into(data[_HEADER_BYTES:], room))
        except cramjam.DecompressionError:
            return None


def _records_of(batch: Any, offset: int, size: int | None) -> Iterator[Record | Undecodable]:
    """Yield the records from `offset` on. After an unreadable one, the rest can't be found."""
    cause = f"its batch is damaged, or over {BATCH_BYTES_MAX} bytes when decompressed"
    if size is not None:
        try:
            if not batch.validate_crc():
                raise CorruptRecordException
            for record in batch:
                if record.offset >= offset:
                    offset = record.offset + 1
                    yield record
            return
        except MemoryError:
            raise
        except Exception as error:
            cause = type(error).__name__
    yield from (Undecodable(each, cause) for each in range(offset, batch.next_offset))
