"""Whatever goes to standard error is one JSON object a line, and safe to look at."""

import json
import subprocess
import sys
import time

from structlog.testing import capture_logs

from blackjack.common.logs import CHATTER_LINES_MAX, Kind, RateLimit
from tests.support.manual import assert_documented
from tests.support.tools import json_lines

HOSTILE = "a\x1b[2J\u202e\x9b\u2028\n[red]è"


def python(program, arguments=""):
    start = "import logging, structlog, threading, warnings\nfrom blackjack.common import logs\n"
    source = f"{start}logs.configure_logs({arguments}); log = structlog.get_logger()\n{program}"
    return [sys.executable, "-c", source]


def run(program, arguments="", **more):
    return subprocess.run(python(program, arguments), **{"stderr": subprocess.PIPE} | more)


def test_libraries_warnings_threads_and_crashes_all_become_lines():
    program = """
logging.getLogger("aiokafka").setLevel("DEBUG")
logging.getLogger("aiokafka").debug("a record's value")
logging.getLogger("uvicorn.error").warning("too few %s %s", "arguments")
warnings.warn("an old way")
thread = threading.Thread(target=lambda: 1 / 0); thread.start(); thread.join()
password = "hunter" + "2"
raise RuntimeError
"""
    stderr = run(program).stderr
    assert_documented(lines := json_lines(stderr))
    assert [(line["event"], line.get("logger")) for line in lines] == [
        ("library_log", "uvicorn.error"),
        ("library_log", "py.warnings"),
        ("error_ignored", None),
        ("crashed", None),
    ]
    assert b"hunter2" not in stderr


def test_a_librarys_chatter_is_summarised_when_the_process_ends():
    *lines, summary = json_lines(run("for n in range(500): logging.error(f'no broker {n}')").stderr)
    assert (len(lines), summary["count"]) == (CHATTER_LINES_MAX, 500 - CHATTER_LINES_MAX)


def test_the_summary_comes_though_the_flood_just_stops_and_a_new_period_begins():
    limit, kind = RateLimit(seconds=0.05), Kind(1, "empty")
    with capture_logs() as summaries:
        with limit._lock:  # So that a slow machine can't end the period early.
            assert [limit.admits("dead_letter", kind) for _ in range(3)] == [True, False, False]
        while not summaries:
            time.sleep(0.01)
    assert [summary["count"] for summary in summaries] == [2]
    assert limit.admits("dead_letter", kind)


def test_users_text_stays_text_in_both_forms():
    program = f"log.info('round_ended', table={HOSTILE!r}, reason='x')"
    as_json, as_text = (run(program, f"form={form!r}").stderr.decode() for form in ("json", "text"))
    assert json.loads(as_json)["table"] == HOSTILE
    assert "round_ended" in as_text
    for line in (as_json, as_text):
        assert line[:-1].isprintable()
        assert "è" in line


def test_a_file_name_that_is_not_utf_8_is_still_logged():
    assert json.loads(run("log.info('cannot_run', detail='\\udcff')").stderr)["detail"] == "\udcff"


def test_lines_below_the_level_are_left_out():
    lines = json_lines(run("log.info('one'); log.warning('two')", "'warning'").stderr)
    assert [line["event"] for line in lines] == ["two"]


def test_a_log_that_cannot_be_written_stops_nothing():
    assert run("import os; os.close(2); log.info('one')").returncode == 0


def test_a_line_that_is_logged_while_python_shuts_down_does_not_hang_the_exit():
    program = """
class Late:
    def __del__(self, log=logging.getLogger("asyncio").error):
        log("Task was destroyed but it is pending!")
late = Late(); late.cycle = late; del late
"""
    assert run(program, timeout=60).returncode == 0


def test_lines_that_find_no_room_are_counted_once_the_log_is_read_again():
    program = """
from blackjack.common import log_output
log_output.BACKLOG_BYTES_MAX = 100_000
logs.never_wait()
for n in range(10_000): log.info("round_ended", round=n)
print(flush=True)
"""
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    with subprocess.Popen(python(program), **pipes) as process:
        process.stdout.readline()
        assert_documented(lines := json_lines(process.stderr.read()))
    dropped = sum(line["count"] for line in lines if line["event"] == "log_lines_dropped")
    rounds = [line["round"] for line in lines if line["event"] == "round_ended"]
    assert (dropped > 0, dropped + len(rounds), rounds) == (True, 10_000, sorted(rounds))
