"""The wall clock, as the record writes it."""

import time


def wall_time() -> int:
    return time.time_ns() // 1_000_000
