"""Key files: made, rotated, saved by other tools, and damaged."""

import json
from concurrent.futures import ThreadPoolExecutor

import pytest

from blackjack.common.errors import CannotRun
from blackjack.serve.runtime.keyfile import activate_key, add_key, create_key_file, load_keyring
from tests.support.saving import every_way
from tests.support.tools import blackjack


@pytest.fixture
def key_file(tmp_path):
    create_key_file(tmp_path / "keys.json")
    return tmp_path / "keys.json"


def test_rotation_takes_two_steps_and_shows_no_key(tmp_path):
    path, active, said = tmp_path / "keys.json", [], b""
    for step in ("new", "add", "activate"):
        said += blackjack("keys", step, path).stdout
        active.append(load_keyring(path).active_id)
        assert path.stat().st_mode & 0o777 == 0o600
    keys = json.loads(path.read_text())["keys"]
    first, second = keys
    assert active == [first, first, second]
    assert not any(key.encode() in said for key in keys.values())
    assert list(tmp_path.iterdir()) == [path]


def test_keys_that_are_added_at_once_are_all_kept(key_file):
    with ThreadPoolExecutor(8) as threads:
        added = set(threads.map(add_key, [key_file] * 24))
    assert len(added) == 24 and added < json.loads(key_file.read_text())["keys"].keys()


def test_a_change_keeps_the_files_mode_and_its_other_fields(key_file):
    key_file.write_text(json.dumps(json.loads(key_file.read_text()) | {"owner": "ops"}))
    key_file.chmod(0o640)
    for change in (add_key, activate_key):
        change(key_file)
        assert key_file.stat().st_mode & 0o777 == 0o640
        assert json.loads(key_file.read_text())["owner"] == "ops"


def test_a_key_file_is_never_overwritten(key_file):
    before = key_file.read_bytes()
    again = blackjack("keys", "new", key_file)
    assert (again.returncode, b"exists" in again.stderr, key_file.read_bytes()) == (2, True, before)


@every_way
def test_a_saved_key_file_reads_like_a_clean_one(key_file, save):
    active = load_keyring(key_file).active_id
    key_file.write_bytes(save(key_file.read_text()))
    assert load_keyring(key_file).active_id == active


@pytest.mark.parametrize(
    ("damage", "named"),
    [
        (lambda text, key: "", "Invalid JSON.* line 1"),
        (lambda text, key: text.replace(key + '"', key), "Invalid JSON.* line [56]"),
        (lambda text, key: text.replace(key, key[1:]), "key 1 is not 64 hex digits"),
        (lambda text, key: text.replace(key, key[::-1]), "key 1 does not match its id"),
        (lambda text, key: text.replace('"active"', '"x"'), "active: Field required"),
        (lambda text, key: text.replace('"active": "', '"active": "0'), "names none of its keys"),
        (lambda text, key: text.replace('"v": 1', '"v": 2'), "another version"),
        (lambda text, key: "[" * 100_000, "Invalid JSON"),
    ],
)
def test_damage_is_named_without_quoting_the_key(key_file, damage, named):
    text = key_file.read_text()
    (key,) = json.loads(text)["keys"].values()
    key_file.write_text(damage(text, key))
    with pytest.raises(CannotRun, match=named) as error:
        load_keyring(key_file)
    assert key[8:24] not in str(error.value)
