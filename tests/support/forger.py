"""A careful forger, who mends the chain after each change. He uses none of our code."""

import hashlib
import json

from tests.support.tools import DATA

# Written by version 0.1.0, and never to be written again: every later version must verify it.
GOLDEN = DATA / "golden-v1.jsonl"
GOLDEN_KEYS = DATA / "golden-v1.keys.json"


def golden_lines(table=None):
    lines = GOLDEN.read_bytes().splitlines()
    return [line for line in lines if table in (None, json.loads(line)["table"])]


def golden_events(table=None):
    return [json.loads(line) for line in golden_lines(table)]


def canonical(event):
    return json.dumps(event, sort_keys=True, separators=(",", ":"), ensure_ascii=False).encode()


def rechained(events, *, renumber=False):
    """One table's events as lines with a sound chain."""
    lines, seqs = [], {event.get("seq"): n for n, event in enumerate(events, 1) if renumber}
    for place, event in enumerate(events):
        mended = {"prev": hashlib.sha256(lines[-1]).hexdigest()} if lines else {}
        if renumber:
            mended["seq"] = place + 1
            mended |= {"first": seqs.get(event["first"], 1)} if "first" in event else {}
        lines.append(canonical(event | mended))
    return lines


def first(events, kind, **fields):
    return next(e for e in events if e["type"] == kind and fields.items() <= e.items())


def saved(path, lines):
    path.write_bytes(b"".join(line + b"\n" for line in lines))
    return path
