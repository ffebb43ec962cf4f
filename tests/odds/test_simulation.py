import json
import os
import signal
import subprocess
from concurrent.futures import ThreadPoolExecutor

import pytest

from blackjack.odds.figures import figures
from blackjack.odds.simulation import Measure, batches
from blackjack_contracts.game.payouts import RETURNS
from tests.support.tools import BLACKJACK, blackjack, clean_environment

pytestmark = pytest.mark.long


def errors_apart(mode, rounds):
    with ThreadPoolExecutor(1) as pool:
        measure = sum(batches(mode, 6, rounds, 1, pool), Measure())
    exact = figures(mode, 6)
    assert measure.rounds == rounds
    return (measure.house_edge - exact.house_edge) / measure.standard_error, measure, exact


@pytest.mark.parametrize("mode", ["live", "single"])
def test_the_engine_returns_what_the_enumeration_says(mode):
    apart, measure, exact = errors_apart(mode, 15_500)
    assert abs(apart) < 3
    assert measure.round_deviation == pytest.approx(exact.deviation(3), abs=0.04)


def test_an_engine_that_kept_the_stake_on_a_push_would_disagree(monkeypatch):
    figures("live", 6)  # The enumeration reads the same rule, so it goes first.
    monkeypatch.setitem(RETURNS, "push", 0)
    assert errors_apart("live", 3000)[0] > 3


def test_the_seed_alone_decides_the_result():
    def run(seed, processes):
        done = blackjack("simulate", "--rounds=2500", "--json", "--seed", seed, processes)
        assert (done.returncode, done.stderr) == (0, b"")
        return json.loads(done.stdout)

    result = run(7, "--processes=1")
    assert (result["rounds"], result["exact_house_edge_percent"]) == (2500, 0.6121)
    assert run(7, "--processes=3") == result
    assert run(8, "--processes=2")["house_edge_percent"] != result["house_edge_percent"]


@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGKILL])
def test_a_terminal_shows_progress_and_no_worker_outlives_the_command(ending):
    screen, terminal = os.openpty()
    with subprocess.Popen(
        [*BLACKJACK, "simulate", "--rounds=10000000"],
        stdout=subprocess.PIPE,
        stderr=terminal,
        env=clean_environment(TERM="xterm"),
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as running:
        os.close(terminal)
        shown = b""
        while b"000/10000000" not in shown:
            shown += os.read(screen, 4096)
        running.send_signal(ending)
        # The workers share the pipe, so it ends only when they all have.
        assert running.communicate(timeout=120)[0] == b""
    os.close(screen)
