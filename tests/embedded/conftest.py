import json

import pytest

from blackjack.host.keys import key_id_of
from tests.support.story import KEY


@pytest.fixture
def key_file(tmp_path):
    """The key that `play_record` uses."""
    path, key_id = tmp_path / "story.key", key_id_of(KEY)
    path.write_text(json.dumps({"v": 1, "active": key_id, "keys": {key_id: KEY.hex()}}))
    return path
