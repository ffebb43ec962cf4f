"""Types generated from the schemas compile a gateway, and it plays a round."""

import asyncio
import json
import shutil
import subprocess

import pytest

from tests.support.tools import ROOT, program

pytestmark = pytest.mark.long


async def test_the_example_gateway_compiles_and_plays_a_round(casino, tmp_path):
    def npm(*arguments):
        return subprocess.run([program("npm"), *arguments], cwd=folder, capture_output=True)

    leavings = shutil.ignore_patterns("node_modules", "generated", "dist", "blackjack_contracts")
    folder = shutil.copytree(ROOT / "contracts", tmp_path / "c", ignore=leavings) / "typescript"
    for step in (("ci", "--prefer-offline"), ("run", "build")):
        assert (done := npm(*step)).returncode == 0, done.stdout + done.stderr

    await casino.serve()
    where = (casino.connection.bootstrap, casino.topics.prefix)
    played = await asyncio.to_thread(npm, "start", "--silent", "--", *where)
    assert played.returncode == 0, played.stderr
    events = [json.loads(record.value) for record in await casino.read(casino.topics.events)]
    (paid,) = [event["payout"] for event in events if event["type"] == "player_settled"]
    said = json.loads(played.stdout.splitlines()[-1])
    assert said == {"ticket": "T-1", "payout": paid, "net": paid - 1000}

    source = folder / "gateway.ts"
    source.write_text(source.read_text().replace('"2": 500', '"2": "500"'))
    assert b"not assignable" in npm("run", "build").stdout
