"""Running the `blackjack` command, and finding other programs."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
DATA = ROOT / "tests" / "data"
BLACKJACK = [sys.executable, "-m", "blackjack"]


def clean_environment(**more):
    """The developer's own settings must not reach a test."""
    kept = {name: value for name, value in os.environ.items() if not name.startswith("BLACKJACK_")}
    return kept | more


def blackjack(*arguments, stdin=b"", cwd=None, timeout=120, **environment):
    return subprocess.run(
        [*BLACKJACK, *map(str, arguments)],
        input=stdin,
        capture_output=True,
        cwd=cwd or DATA,  # Away from any .env in the checkout.
        env=clean_environment(**environment),
        timeout=timeout,
    )


def json_lines(data):
    return [json.loads(line) for line in data.splitlines()]


def as_lines(values):
    return b"".join(json.dumps(value).encode() + b"\n" for value in values)


def program(name):
    """A program's path. Without it a test skips, except in CI, where it fails."""
    if path := shutil.which(name):
        return path
    if os.environ.get("CI"):
        pytest.fail(f"{name} is not installed")
    pytest.skip(f"{name} is not installed")


def memory_of(pid, kind="VmRSS"):
    """In KiB. The peak is VmHWM."""
    return int(Path(f"/proc/{pid}/status").read_text().partition(f"{kind}:")[2].split()[0])
