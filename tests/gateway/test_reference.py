"""The OpenAPI documents say what the gateway really takes, gives and sends."""

import asyncio
import json
import re
import subprocess
import sys

import jsonschema
import pytest
import schemathesis

from blackjack.gateway import allowances, sessions
from blackjack.gateway.reference import OWN_REASONS, REASONS
from tests.gateway.books import START
from tests.gateway.playing import TOKEN, in_process
from tests.support.tools import ROOT, clean_environment

GATEWAY, WALLET = (
    json.loads((ROOT / f"contracts/openapi/{name}.json").read_text())
    for name in ("gateway", "wallet")
)
ROUTES = [(method, path) for path, methods in GATEWAY["paths"].items() for method in methods]


@pytest.fixture
async def gateway(tmp_path, tables, wallet):
    async with in_process(tmp_path, tables, wallet, f"sqlite:///{tmp_path}/ledger.db") as operator:
        yield operator


def validate(value, part, media, document=GATEWAY):
    jsonschema.validate(value, document | part["content"][media]["schema"])


def assert_as_documented(answer, path, status):
    route = GATEWAY["paths"][path][answer.request.method.lower()]
    assert answer.status_code == status, answer.text
    validate(answer.json(), route["responses"][str(status)], answer.headers["content-type"])
    if answer.request.content:
        validate(json.loads(answer.request.content), route["requestBody"], "application/json")


@pytest.mark.parametrize("document", [GATEWAY, WALLET], ids=["gateway", "wallet"])
def test_a_document_is_valid_and_stands_alone(document):
    schemathesis.openapi.from_dict(document).validate()
    named = set(re.findall(r'"#/components/schemas/([^"]+)"', json.dumps(document)))
    assert named == document["components"]["schemas"].keys()


async def test_the_reference_is_served_without_a_token_and_outside_play(gateway):
    anybody = {"Authorization": ""}
    assert (await gateway.http.get("/openapi.json", headers=anybody)).json() == GATEWAY
    prefixed = await gateway.http.get("/openapi.json", headers={"X-Forwarded-Prefix": "/bj"})
    assert prefixed.json()["servers"] == [{"url": "/bj"}]
    page = (await gateway.http.get("/", headers=anybody)).text
    for method, path in [*ROUTES, *(("post", path) for path in WALLET["paths"])]:
        assert f"{method.upper()} {path}<" in page
    assert all(reason in page for reason in REASONS)
    assert (await gateway.http.get("/play/openapi.json")).status_code == 404


async def test_each_route_takes_only_the_token_that_it_names(gateway):
    tokens = {"casino": {}, "session": (await gateway.player()).headers}
    for method, path in ROUTES:
        ((named,),) = GATEWAY["paths"][path][method]["security"]
        for kind, headers in tokens.items():
            answer = await gateway.http.request(method, path, headers=headers, json={})
            assert (answer.status_code == 401) == (kind != named), (method, path, kind)


async def test_real_answers_and_wallet_calls_fit_the_documents(gateway, wallet):
    new = await gateway.http.post("/v1/sessions", json={"player": "p7", "currency": "EUR"})
    assert_as_documented(new, "/v1/sessions", 201)
    player, game = await gateway.player(meta={"ticket": "T-1"}), "/play/v1/games/{game}"
    assert_as_documented(await player.bet(stakes={"1": 1, "2": 1}), f"{game}/bets", 409)
    assert_as_documented(await player.bet(), f"{game}/bets", 200)
    assert_as_documented(await player.ask("/games/solo"), game, 200)
    assert_as_documented(await player.cancel(), f"{game}/cancel", 409)
    await player.stand_to_the_end()
    for path in ("/games", "/rounds"):
        assert_as_documented(await player.ask(path), f"/play/v1{path}", 200)
    await wallet.all_closed()
    assert {f"/{name}" for name, _ in wallet.calls} == WALLET["paths"].keys()
    for name, call in wallet.calls:
        validate(
            call, WALLET["paths"][f"/{name}"]["post"]["requestBody"], "application/json", WALLET
        )


def test_the_reasons_are_those_in_the_gateways_code():
    code = "".join(
        source.read_text()
        for source in (ROOT / "services/blackjack/gateway").glob("*.py")
        if source.name != "reference.py"
    )
    refusals = r'(?:^_?[A-Z_]+ = \(?\s*|^ +40\d: \()"([a-z_]+)",\s+"[A-Z]'
    found = {*re.findall(refusals, code, re.M), *re.findall(r'Refused\(409, .*"(\w+)"\)', code)}
    assert OWN_REASONS.keys() <= found <= set(REASONS)


async def test_a_wrong_method_is_told_all_the_right_ones_whatever_its_body(gateway):
    for path, methods in GATEWAY["paths"].items():
        right = {method.upper() for method in methods}
        for method in {"GET", "POST", "PUT", "DELETE", "PATCH"} - right:
            for body in (b"", b"{}"):
                answer = await gateway.http.request(method, path, content=body)
                assert answer.status_code == answer.json()["status"] == 405
                assert set(answer.headers["allow"].split(", ")) == right
    for method in ("GET", "POST"):
        assert (await gateway.http.request(method, "/v1/session")).json()["status"] == 404


# It tries the same few ids on every route, which would all be refused as `id_reused`.
NEW_IDS = """
import uuid, schemathesis

@schemathesis.hook
def before_call(context, case, kwargs):
    id_ = case.body.get("id") if isinstance(case.body, dict) else None
    if isinstance(id_, str) and 0 < len(id_) <= 100:
        case.body["id"] = id_ + uuid.uuid4().hex[:16]
"""


@pytest.mark.long
async def test_schemathesis_finds_nothing(tmp_path, tables, wallet, monkeypatch):
    for rate in ("POSTS", "GETS"):
        monkeypatch.setattr(allowances, rate, allowances.Rate(10_000, 10_000))
    monkeypatch.setattr(sessions, "paused", lambda _: set())  # It would pause its own bets.
    (tmp_path / "new_ids.py").write_text(NEW_IDS)
    (tmp_path / "schemathesis.toml").write_text(
        'hooks = "new_ids"\n'
        '[dictionaries.game]\nvalues = ["solo", "roma"]\n'
        '[parameters]\n"path.game" = { dictionary = "game", probability = 0.9 }\n'
        '[auth.openapi.casino]\nbearer = "${CASINO}"\n'
        '[auth.openapi.session]\nbearer = "${SESSION}"\n'
    )
    flags = ["--seed=1", "--max-examples=15", "--phases=coverage,fuzzing", "--request-timeout=60"]
    flags += ["--suppress-health-check=all", "--exclude-operation-id=stream"]  # It never ends.
    flags += ["--exclude-checks=positive_data_acceptance"]  # Not every string is a game's name.
    async with in_process(tmp_path, tables, wallet, f"sqlite:///{tmp_path}/ledger.db") as gateway:
        await (player := await gateway.player()).screen()  # Now a bet on either game is debited.
        tokens = {"CASINO": TOKEN, "SESSION": player.token}
        url = f"{gateway.url}/openapi.json"
        done = await asyncio.to_thread(
            subprocess.run,
            [sys.executable, "-m", "schemathesis.cli", "run", url, *flags],
            cwd=tmp_path,
            env=clean_environment(NO_PROXY="*", **tokens),
            capture_output=True,
            text=True,
            timeout=400,
        )
        assert done.returncode == 0, done.stdout + done.stderr
        await wallet.all_closed()
    assert wallet.debits and set(wallet.balances.values()) == {START}
