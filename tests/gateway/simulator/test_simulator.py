"""A quick fixed set of seeds. `test_safeguards` shows that the checker can fail."""

import ast
import subprocess
import sys
from pathlib import Path

import pytest

from tests.gateway.simulator import checker
from tests.gateway.simulator.faulty_wallet import FAULTS
from tests.gateway.simulator.world import OUTAGES, run_seed
from tests.support.tools import ROOT, clean_environment

SEEDS_MIN, SEEDS_MAX = 15, 200  # More are run only until all that is expected has happened.
_CLOSES = ("credit", "unanswered", "refused", "cancelled", "withdrawn", "void")
_ANSWERS = ("no_funds", "blocked", "paused", "id_reused", "wrong_currency", "no_session")
EXPECTED = (
    *(f"debited: {kind}" for kind in checker.KINDS.values()),
    *(f"closed: {how}" for how in _CLOSES),
    *(f"answered: {answer}" for answer in _ANSWERS),
    *(f"wallet {fault.__name__.replace('_', ' ')}" for fault in FAULTS),
    *(f"command {fate}" for fate in ("lost", "doomed", "copied", "late")),
    *("commit failed", "commit's answer lost", "screens late", *OUTAGES),
    *("killed after debit", "frozen after debit"),
)
_DIGEST = """
from hashlib import sha256
from tests.gateway.simulator.world import run_seed
history = run_seed(1).history
print(sha256(repr([history.events, history.calls, history.clicks]).encode()).hexdigest())
"""


def test_every_promise_is_kept_through_every_kind_of_fault():
    unseen = set(EXPECTED)
    for seed in range(SEEDS_MAX):
        world = run_seed(seed)
        assert world.complaints == [], f"python -m tests.gateway.simulator 1 {seed}"
        unseen -= {*world.faults, *checker.tally_of(world.history)}
        if not unseen and seed + 1 >= SEEDS_MIN:
            return
    pytest.fail(f"No seed had: {unseen}")


def test_a_seed_gives_the_same_history_in_any_process():
    def digest(hash_seed):
        environment = clean_environment(PYTHONHASHSEED=hash_seed)
        command = [sys.executable, "-c", _DIGEST]
        return subprocess.check_output(command, cwd=ROOT, env=environment, timeout=300)

    assert digest("1") == digest("2")


def test_the_checker_imports_only_the_standard_library():
    nodes = list(ast.walk(ast.parse(Path(checker.__file__).read_text())))
    modules = {node.module for node in nodes if isinstance(node, ast.ImportFrom)}
    modules |= {name.name for node in nodes if isinstance(node, ast.Import) for name in node.names}
    assert modules <= sys.stdlib_module_names
