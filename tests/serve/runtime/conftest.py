import pytest

from tests.support.story import write_key_file


@pytest.fixture
def key_file(tmp_path):
    """The key that `play_record` uses."""
    return write_key_file(tmp_path / "story.key")
