"""Go's checksum database packages, which share no code with ours, check what the notary writes."""

import shutil
import subprocess
from base64 import b64decode, b64encode
from pathlib import Path

import pytest

from tests.notary.signing import KEY, Signed, command_ends, log_of, made_up, modern_lines, signed
from tests.support.records import play_record
from tests.support.tools import program

pytestmark = pytest.mark.long


@pytest.fixture(scope="module")
def accepts(tmp_path_factory):
    binary = tmp_path_factory.mktemp("go") / "sumdb"
    build = [program("go"), "build", "-buildvcs=false", "-o", binary]
    subprocess.run(build, cwd=Path(__file__).with_name("sumdb"), check=True)

    def run(*arguments):
        said = subprocess.run([binary, KEY, *arguments], capture_output=True, text=True).stdout
        assert said.startswith(("accepted", "refused"))
        return said == "accepted\n"

    return run


@pytest.fixture(scope="module")
def grown(tmp_path_factory):
    """Past one tile, with the checkpoint of an earlier run in `old`."""
    site, lines = Signed(tmp_path_factory.mktemp("grown")), modern_lines()
    shutil.copy(site.sign(lines[: command_ends(lines)[300]]).checkpoint, site.folder / "old")
    site.sign([*lines, *play_record(modes={"t": "single"}, rounds=100).lines])
    assert len(site.entries()) > 256
    return site


def test_go_accepts_the_checkpoint_the_tiles_and_every_entry(accepts, grown):
    assert accepts("log", grown.log)


@pytest.mark.parametrize("name", ["checkpoint", "tile/0/000", "tile/1/000.p/1", "tile/entries/000"])
def test_go_refuses_a_log_with_one_changed_bit(accepts, grown, tmp_path, name):
    path = shutil.copytree(grown.log, tmp_path / "log") / name
    data = bytearray(path.read_bytes())
    data[20] ^= 1
    path.write_bytes(data)
    assert not accepts("log", tmp_path / "log")


def test_go_accepts_a_consistency_proof_and_refuses_one_from_a_fork(accepts, grown, tmp_path):
    assert accepts("extends", grown.log, grown.folder / "old")
    assert not accepts("extends", grown.log, signed(tmp_path, play_record().lines).checkpoint)


def test_go_proves_consistency_across_three_levels_of_tiles(accepts, tmp_path):
    site, notes = log_of(tmp_path, made_up(0, 300), made_up(300, 66_000))
    (tmp_path / "old").write_bytes(notes[0])
    assert accepts("extends", site.log, tmp_path / "old")


def test_go_accepts_a_receipt_and_refuses_a_changed_slip_entry_or_index(accepts, grown, tmp_path):
    receipt = grown.receipt("roma", 20, "roma-p1")
    extra = receipt.split()[2]
    variants = [
        receipt,
        receipt.replace(extra, b64encode(b64decode(extra).replace(b"roma-p1", b"roma-p2"))),
        receipt.replace(extra, b64encode(b64decode(extra).replace(b'"round":20', b'"round":21'))),
        receipt.replace(b"\nindex ", b"\nindex 1"),
    ]
    for variant in variants:
        (tmp_path / "receipt").write_bytes(variant)
        assert accepts("receipt", tmp_path / "receipt") == (variant is receipt)
