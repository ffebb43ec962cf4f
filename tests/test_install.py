"""The project is whole, and works outside the checkout, from a wheel and from a git URL."""

import asyncio
import json
import os
import signal
import subprocess
import sys
import sysconfig
import tomllib
import venv
import zipfile
from pathlib import Path

import pytest

from blackjack_contracts.asyncapi import document
from tests.playground.running_up import Up, assert_audited
from tests.support.tools import ROOT, clean_environment

pytestmark = pytest.mark.long

PACKAGES = (*ROOT.glob("services/blackjack*"), ROOT / "contracts" / "blackjack_contracts")


def run(*command, **more):
    return subprocess.check_output(command, env=clean_environment(), timeout=300, **more)


@pytest.fixture(scope="module")
def wheel(tmp_path_factory):
    """Built by way of the source archive, so that it tests that too."""
    folder = tmp_path_factory.mktemp("dist")
    run(sys.executable, "-m", "build", "--no-isolation", "--outdir", folder, ROOT)
    (built,) = folder.glob("*.whl")
    return built


@pytest.fixture(scope="module")
def installed(wheel, tmp_path_factory):
    """The bin folder of a new environment. It borrows our dependencies, but not the checkout."""
    folder = tmp_path_factory.mktemp("venv")
    venv.create(folder, symlinks=True)
    python = folder / "bin" / "python"
    run(
        sys.executable, "-m", "pip", "--python", python, "install", "--no-deps", "--no-index", wheel
    )
    (site,) = folder.glob("lib/*/site-packages")
    # Python reads no .pth files in a folder added this way, so the editable install stays out.
    (site / "dependencies.pth").write_text(sysconfig.get_path("purelib") + "\n")
    probe = "import blackjack as a, blackjack_contracts as b; print(a.__file__); print(b.__file__)"
    places = run(python, "-c", probe, cwd=folder).splitlines()
    assert {Path(os.fsdecode(place)).parents[1] for place in places} == {site}
    return folder / "bin"


def test_the_wheel_holds_every_file_of_each_package(wheel):
    wanted = {
        path.relative_to(package.parent).as_posix()
        for package in PACKAGES
        for path in package.rglob("*")
        if path.is_file() and path.suffix != ".pyc" and not path.name.startswith(".")
    }
    held = {name for name in zipfile.ZipFile(wheel).namelist() if ".dist-info/" not in name}
    assert {"blackjack/py.typed", "blackjack_contracts/examples.json"} <= held
    assert held == wanted


def test_the_wheel_has_the_checkouts_digest(installed, tmp_path):
    of_the_wheel = run(installed / "blackjack", "digest", cwd=tmp_path)
    assert of_the_wheel == run(sys.executable, "-m", "blackjack", "digest")


@pytest.fixture(scope="module")
def from_git(tmp_path_factory):
    """The bin folder of an environment that has the last commit, and only what that declares."""
    folder = tmp_path_factory.mktemp("from-git")
    uv, locked = (sys.executable, "-m", "uv", "--quiet"), ROOT / "deploy" / "requirements.txt"
    run(*uv, "venv", "--python", sys.executable, folder)
    url = f"blackjack @ git+{ROOT.as_uri()}"
    run(*uv, "pip", "install", "--python", folder / "bin" / "python", "--constraint", locked, url)
    return folder / "bin"


@pytest.fixture(params=["installed", "from_git"])
def command(request):
    return request.getfixturevalue(request.param) / "blackjack"


def test_the_demo_plays_and_passes_its_audit(command, tmp_path):
    assert b"The audit passed" in run(command, "demo", "--embedded", cwd=tmp_path)


async def test_up_serves_its_pages_and_a_round_that_passes_the_audit(command, tmp_path):
    casino, folder = Up(tmp_path, "--embedded", "--dir", "c", launcher=[command]), tmp_path / "c"
    try:
        await casino.ready()
        for page in (casino.table, casino.office):
            assert "<html" in (await casino.http.get(page)).raise_for_status().text
        assert (await casino.guest.bet()).status_code == 200
        await casino.guest.stand_to_the_end()
        await casino.settle(folder)
        assert casino.ends(signal.SIGINT) == 0
    finally:
        await casino.close()
    assert_audited(folder, folder / "archive", tmp_path)


async def test_serve_opens_a_table_and_serves_its_contract(installed, casino):
    service = await casino.serve(launcher=["env", "-u", "PYTHONPATH", installed / "blackjack"])
    async with casino.client() as client:
        opening = {"type": "open_table", "id": "1", "table": "roma"}
        events = await client.ask(opening | {"mode": "live", "currency": "EUR"})
    assert [event["type"] for event in events] == ["table_opened", "round_opened"]
    assert json.loads((await service.get("/asyncapi.json"))[1]) == document(casino.topics)
    status, page = await service.get("/asyncapi")
    assert (status, b"player_settled" in page) == (200, True)
    assert await service.stop() == 0


async def test_the_slim_wheel_plays_a_round_with_none_of_the_servers_libraries(casino, tmp_path):
    run(sys.executable, "-m", "build", "--no-isolation", "--outdir", tmp_path, ROOT / "contracts")
    (slim,), python = tmp_path.glob("*.whl"), tmp_path / "venv" / "bin" / "python"
    uv, locked = (sys.executable, "-m", "uv", "--quiet"), ROOT / "deploy" / "requirements.txt"
    run(*uv, "venv", "--python", sys.executable, tmp_path / "venv")
    run(*uv, "pip", "install", "--python", python, "--constraint", locked, slim)
    has = run(sys.executable, "-m", "uv", "pip", "freeze", "--python", python).decode().lower()
    assert "aiokafka" in has
    assert not any(name in has for name in ("uvloop", "uvicorn", "faststream", "click", "rich"))
    for_windows = ("--python-platform", "windows", "--only-binary", ":all:", "--dry-run")
    run(*uv, "pip", "install", "--python", python, "--target", tmp_path / "w", *for_windows, slim)

    await casino.serve()
    where = (casino.connection.bootstrap, casino.topics.prefix)
    program = f"""
import asyncio
from blackjack_contracts import Connection
from blackjack_contracts.client import Client

async def main():
    async with Client(Connection{where}) as client:
        table = await client.open_table("solo", "single", "EUR")
        print(await (await table.seat("p7")).bet({{"1": 500, "2": 500}}))

asyncio.run(main())
"""
    assert b"accepted place_bet" in await asyncio.to_thread(
        run, python, "-c", program, cwd=tmp_path
    )


def test_the_two_wheels_agree_on_their_version_and_libraries():
    whole, slim = (
        tomllib.loads((folder / "pyproject.toml").read_text())["project"]
        for folder in (ROOT, ROOT / "contracts")
    )
    assert slim["version"] == whole["version"]
    assert set(slim["dependencies"]) < set(whole["dependencies"])
