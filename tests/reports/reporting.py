"""Running the report and the statement in this process, which works the odds out only once."""

import json
from datetime import datetime
from pathlib import Path
from tempfile import TemporaryDirectory

from click.testing import CliRunner

from blackjack.main import audit as command
from blackjack.serve.runtime.keys import Keyring
from tests.support.story import KEY, Story

HOSTILE = "<img src=x onerror=alert(1)>[bold red]=1+1:smile:\x1b[2J\u202e"
HOSTILE_SHOWN = r"<img src=x onerror=alert(1)>[bold red]=1+1:smile:\x1b[2J\u202e"


def audit(subcommand, lines, *arguments):
    with TemporaryDirectory() as folder:
        record = Path(folder, "events.jsonl")
        record.write_bytes(b"".join(line + b"\n" for line in lines))
        arguments = [subcommand, str(record), *map(str, arguments)]
        return CliRunner().invoke(command, arguments, catch_exceptions=False)


def audit_json(subcommand, lines, *arguments):
    return json.loads(audit(subcommand, lines, "--json", *arguments).stdout)


def forged(lines):
    """With one loss paid."""
    place = next(n for n, line in enumerate(lines) if b'"payout":0' in line)
    return [*lines[:place], lines[place].replace(b'"payout":0', b'"payout":7'), *lines[place + 1 :]]


def play_out(story, **fields):
    """Let every window of the round expire."""
    round_id = story.round_id
    for _ in range(100):
        if story.expire(**fields).round_id != round_id:
            return story
    raise AssertionError("The round does not end. Has it a bet?")


def at(story, time):
    story.time = int(datetime.fromisoformat(time).timestamp() * 1000)
    return story


class _Faulty(Keyring):
    is_broken = False

    def shoe(self, round_, decks):
        if self.is_broken:
            raise RuntimeError
        return super().shoe(round_, decks)


def eventful_month():
    """Rome's March of 2026 at two tables, with one of everything and hostile text throughout."""
    vault = _Faulty(KEY)
    story = Story("live", vault, {})
    play_out(at(story, "2026-02-28T22:00Z").bet({"1": 900}))  # Still February in Rome.
    at(story, "2026-02-28T23:30Z")
    for _ in range(8):
        play_out(story.bet({"1": 1000, "2": 1000}).bet({"3": 50_000}, player=HOSTILE))
    at(story, "2026-03-10T09:00Z").bet({"1": 700}).void(reason=HOSTILE, by=HOSTILE)

    vault.is_broken = True
    at(story, "2026-03-11T09:00Z").bet({"2": 300}).expire()
    vault.is_broken = False
    at(story, "2026-03-11T09:05Z").void(reason="after a halt")

    at(story, "2026-03-20T09:00Z").close(by="anna", reason="new shoe")
    story.open(by="bruno", rules={"decks": 8})
    play_out(story.bet({"1": 200}))
    at(story, "2026-03-31T21:59:59Z").bet({"1": 400, "3": 100})
    play_out(at(story, "2026-03-31T22:00:05Z").bet({"2": 777}, player="late"))

    at(story, "2026-03-15T12:00Z").open(table=HOSTILE, currency="JPY")
    play_out(story.bet({"1": 5000}, table=HOSTILE, currency="JPY"), table=HOSTILE)
    return story
