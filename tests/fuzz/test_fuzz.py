"""A quick run of each target. What longer runs found is in the tests of the code concerned."""

from random import Random

import pytest

from tests.fuzz.targets import TARGETS


@pytest.mark.parametrize("target", TARGETS)
def test_mutated_input_is_refused_or_read_right(target, tmp_path):
    for seed in range(60):
        target(Random(seed), tmp_path)
