"""The wall clock in milliseconds since 1970, which is how events give their time."""

import time


def wall_time() -> int:
    return time.time_ns() // 1_000_000
