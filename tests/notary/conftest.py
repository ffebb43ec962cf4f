import pytest

from tests.notary.signing import modern_lines, signed


@pytest.fixture(scope="session")
def modern(tmp_path_factory):
    """A signed record, which no test may change."""
    return signed(tmp_path_factory.mktemp("modern"), modern_lines())
