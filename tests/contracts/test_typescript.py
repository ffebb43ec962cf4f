"""Types generated from the schemas compile a gateway, and it plays a round."""

import asyncio
import json
import shutil
import subprocess

import pytest

from tests.support.tools import ROOT, program

pytestmark = pytest.mark.long

CODECS = ["uncompressed", "gzip", "snappy", "lz4", "zstd"]


def npm(folder, *arguments):
    command = [program("npm"), *arguments]
    return subprocess.run(command, cwd=folder, capture_output=True, timeout=400)


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    leavings = shutil.ignore_patterns("node_modules", "generated", "dist", "blackjack_contracts")
    copy = shutil.copytree(ROOT / "contracts", tmp_path_factory.mktemp("ts") / "c", ignore=leavings)
    for step in (("ci", "--prefer-offline"), ("run", "build")):
        assert (done := npm(copy / "typescript", *step)).returncode == 0, done.stdout + done.stderr
    return copy / "typescript"


@pytest.mark.parametrize("codec", CODECS)
async def test_the_example_gateway_plays_a_round_whatever_the_codec(built, casino, codec):
    await casino.reconfigure(casino.topics.events, compression_type=codec)
    await casino.serve()
    where = (casino.connection.bootstrap, casino.topics.prefix)
    played = await asyncio.to_thread(npm, built, "start", "--silent", "--", *where)
    assert played.returncode == 0, played.stderr
    events = [json.loads(record.value) for record in await casino.read(casino.topics.events)]
    (paid,) = [event["payout"] for event in events if event["type"] == "player_settled"]
    said = json.loads(played.stdout.splitlines()[-1])
    assert said == {"ticket": "T-1", "payout": paid, "net": paid - 1000}


def test_the_generated_types_catch_a_mistake(built, tmp_path):
    folder = shutil.copytree(built.parent, tmp_path / "c", symlinks=True) / "typescript"
    source = folder / "gateway.ts"
    source.write_text(source.read_text().replace('"2": 500', '"2": "500"'))
    assert b"not assignable" in npm(folder, "run", "build").stdout


def test_the_lock_file_names_no_registry():
    assert '"resolved"' not in (ROOT / "contracts/typescript/package-lock.json").read_text()
