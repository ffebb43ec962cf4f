"""`blackjack pipe`, as a program at its other end sees it."""

import json
import os
import resource
import subprocess
from contextlib import contextmanager

from tests.support.moves import bet, show
from tests.support.records import play_record
from tests.support.saving import every_way
from tests.support.tools import BLACKJACK, DATA, as_lines, blackjack, clean_environment, json_lines

PLAYED = play_record(rounds=4, silence=0.2, mischief=0.2)
OPEN = {"type": "open_table", "id": "o", "table": "t", "mode": "live", "currency": "EUR"}


def replaying(key_file, *more):
    return ["pipe", "--clock", "commands", "--key-file", key_file, *more]


@contextmanager
def running(*arguments, **more):
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    command = [*BLACKJACK, *map(str, arguments)]
    with subprocess.Popen(command, cwd=DATA, env=clean_environment(), **pipes, **more) as process:
        try:
            yield process
        finally:
            process.kill()


def ask(process, command):
    process.stdin.write(as_lines([command]))
    process.stdin.flush()
    return next_answer(process)


def next_answer(process):
    events = [json.loads(process.stdout.readline())]
    while not events[-1].get("end"):
        events.append(json.loads(process.stdout.readline()))
    return events


@every_way
def test_a_saved_command_file_gives_the_same_bytes(key_file, save):
    run = blackjack(*replaying(key_file), stdin=save(as_lines(PLAYED.commands).decode()))
    assert (run.returncode, run.stdout.splitlines()) == (0, PLAYED.lines)


def test_a_dead_letter_names_its_line_and_the_next_command_works():
    lines = [b"", b"{", b"x" * 5_000_000, *as_lines([show("t"), OPEN]).splitlines()]
    run = blackjack("pipe", stdin=b"\n".join(lines))
    logged = [(line["event"], line["line"], line["reason"]) for line in json_lines(run.stderr)]
    assert logged == [
        ("dead_letter", 2, "not_json"),
        ("dead_letter", 3, "too_large"),
        ("dead_letter", 4, "unknown_table"),
    ]
    assert (run.returncode, json_lines(run.stdout)[0]["type"]) == (1, "table_opened")


def test_on_the_wall_clock_a_window_expires_while_the_input_is_silent():
    with running("pipe") as pipe:
        round_id = ask(pipe, OPEN | {"rules": {"bet_ms": 50}})[-1]["round_id"]
        ask(pipe, bet("t", round_id))
        assert next_answer(pipe)[0]["by"] == "expiry"


def test_a_later_run_goes_on_from_the_journal(key_file, tmp_path):
    journal, printed = tmp_path / "events.jsonl", b""
    for commands in (PLAYED.commands[:9], PLAYED.commands[9:20], PLAYED.commands[20:]):
        printed += blackjack(
            *replaying(key_file, "--journal", journal), stdin=as_lines(commands)
        ).stdout
    assert printed == journal.read_bytes()
    assert printed.splitlines() == PLAYED.lines


def test_kill_9_loses_nothing_that_was_printed_and_a_second_process_is_refused(tmp_path):
    journal = tmp_path / "events.jsonl"
    with running("pipe", "--journal", journal) as pipe:
        placed = bet("t", ask(pipe, OPEN)[-1]["round_id"])
        ask(pipe, placed)
        second = blackjack("pipe", "--journal", journal, stdin=as_lines([placed]))
        assert (second.returncode, b"Another process" in second.stderr) == (2, True)
    retry = blackjack("pipe", "--journal", journal, stdin=as_lines([placed]))
    assert [event["type"] for event in json_lines(retry.stdout)] == ["command_repeated"]


def test_a_journal_without_its_key_is_refused_rather_than_halted(tmp_path):
    journal = tmp_path / "events.jsonl"
    journal.write_bytes(b"\n".join([*PLAYED.lines, b""]))
    run = blackjack("pipe", "--journal", journal)
    assert (run.returncode, b"--key-file" in run.stderr, run.stdout) == (2, True, b"")


def test_a_full_disk_prints_nothing_that_is_not_in_the_journal(key_file, tmp_path):
    def little_room():
        resource.setrlimit(resource.RLIMIT_FSIZE, (12_000, 12_000))

    arguments = replaying(key_file, "--journal", journal := tmp_path / "events.jsonl")
    rest = PLAYED.commands[3:]
    with running(*arguments, preexec_fn=little_room) as pipe:
        for command in PLAYED.commands[:3]:
            ask(pipe, command)
        before = journal.read_bytes()
        printed, logs = pipe.communicate(as_lines(rest))
    assert (pipe.returncode, printed, journal.read_bytes()) == (2, b"", before)
    assert "Can't write the journal" in json_lines(logs)[-1]["detail"]
    blackjack(*arguments, stdin=as_lines(rest))
    assert journal.read_bytes().splitlines() == PLAYED.lines


def test_a_journal_never_takes_the_place_of_a_closed_standard_stream(key_file, tmp_path):
    def close_outputs():
        os.closerange(1, 3)

    arguments = replaying(key_file, "--journal", journal := tmp_path / "events.jsonl")
    with running(*arguments, preexec_fn=close_outputs) as pipe:
        pipe.communicate(b"a dead letter\n" + as_lines(PLAYED.commands))
    assert (pipe.returncode, journal.read_bytes().splitlines()) == (1, PLAYED.lines)


def test_a_new_journal_may_not_have_a_compressed_files_name_but_an_old_one_goes_on(tmp_path):
    def pipe(journal):
        return blackjack("pipe", "--journal", tmp_path / journal, stdin=as_lines([OPEN]))

    refused = pipe("j.gz")
    assert (refused.returncode, list(tmp_path.iterdir())) == (2, [])
    assert b"never compressed" in refused.stderr
    pipe("j")
    for ending in ("", ".key"):
        (tmp_path / f"j{ending}").rename(tmp_path / f"j.gz{ending}")
    (answer,) = json_lines(pipe("j.gz").stdout)
    assert (answer["type"], answer["seq"]) == ("command_repeated", 3)
