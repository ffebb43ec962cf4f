"""A test that takes `new_database` or `serve` runs on both databases."""

import itertools
from contextlib import ExitStack

import pytest

from tests.api.serving import serving
from tests.support.postgres import Postgres


@pytest.fixture(scope="session")
def postgres():
    with Postgres() as server:
        yield server


@pytest.fixture(params=["sqlite", pytest.param("postgresql", marks=pytest.mark.long)])
def new_database(request, tmp_path):
    """Makes an empty one, and gives its URL."""
    if request.param == "postgresql":
        return request.getfixturevalue("postgres").new_database
    numbers = itertools.count()
    return lambda: f"sqlite:///{tmp_path}/api-{next(numbers)}.db"


@pytest.fixture
def serve(new_database):
    """`serve(lines)` gives a service in this process that has taken them."""
    with ExitStack() as stack:

        def start(lines=(), database=None, **settings):
            api = stack.enter_context(serving(database or new_database(), **settings))
            api.take(lines)
            return api

        yield start
