"""The play gateway's manifests pass their schemas, and their commands and settings are real."""

import subprocess

import click
import kubernetes_validate
import pytest
import yaml
from dotenv import dotenv_values

from blackjack.api.database import parse_url
from blackjack.api.guard import Tokens
from blackjack.common.signals import STOP_SECONDS_MAX
from blackjack.gateway import cli
from blackjack.gateway.games import read_games
from blackjack.gateway.wallet import read_secrets
from blackjack.wallet import seamless
from tests.deploy.test_followers import COMPOSE
from tests.deploy.test_runbook import PATH
from tests.support.secured import deployed_acls
from tests.support.tools import ROOT, clean_environment

FOLDER = ROOT / "deploy" / "kubernetes" / "gateway"
KUSTOMIZATION = yaml.safe_load((FOLDER / "kustomization.yaml").read_text())
MANIFESTS = [
    manifest
    for name in KUSTOMIZATION["resources"]
    for manifest in yaml.safe_load_all((FOLDER / name).read_text())
]
POD = MANIFESTS[0]["spec"]["template"]
(CONTAINER,) = POD["spec"]["containers"]
SETTINGS = dotenv_values(FOLDER / "settings.env")


def specs_of(kind):
    return {each["metadata"]["name"]: each["spec"] for each in MANIFESTS if each["kind"] == kind}


@pytest.mark.parametrize("manifest", MANIFESTS, ids=lambda manifest: manifest["kind"])
def test_each_manifest_passes_the_kubernetes_schema(manifest):
    kubernetes_validate.validate(manifest, "1.33", strict=True)


@pytest.mark.parametrize("settings", [SETTINGS, COMPOSE["gateway"]["environment"]])
def test_the_settings_are_real_and_enough(settings, monkeypatch):
    assert settings.keys() <= {parameter.envvar for parameter in cli.command.params}
    for name, value in settings.items():
        monkeypatch.setenv(name, str(value))
    click.Command.make_context(cli.command, "gateway", [])


def test_the_pod_has_each_file_that_it_names_a_shared_ledger_and_a_user_with_grants():
    folders = {mount["name"]: mount["mountPath"] for mount in CONTAINER["volumeMounts"]}
    files = {
        "secrets": KUSTOMIZATION["secretGenerator"][0]["files"],
        "games": KUSTOMIZATION["configMapGenerator"][1]["files"],
    }
    mounted = {f"{folders[name]}/{path.split('/')[-1]}" for name in files for path in files[name]}
    assert {value for value in SETTINGS.values() if value.startswith("/")} <= mounted
    assert not any(path.endswith("keys.json") for path in mounted)
    assert read_games(FOLDER / "games.toml")
    assert parse_url(SETTINGS["BLACKJACK_LEDGER"]).get_backend_name() == "postgresql"
    user = f"User:{SETTINGS['BLACKJACK_SASL_USERNAME']}"
    assert (user, "Write", "topic", "literal", "p.control") in deployed_acls("p")


def test_the_services_find_the_pod_only_play_is_public_and_it_has_time_to_stop():
    services, (ingress,) = specs_of("Service"), specs_of("Ingress").values()
    assert [each["selector"] for each in services.values()] == [POD["metadata"]["labels"]] * 2
    (rule,) = ingress["rules"]
    (route,) = rule["http"]["paths"]
    assert (route["path"], route["backend"]["service"]["name"] in services) == ("/play/", True)
    assert SETTINGS["BLACKJACK_PUBLIC_URL"] == f"https://{rule['host']}"
    drain = CONTAINER["lifecycle"]["preStop"]["sleep"]["seconds"]
    assert POD["spec"]["terminationGracePeriodSeconds"] > drain + STOP_SECONDS_MAX


def test_compose_makes_secrets_that_the_gateway_and_the_wallet_accept(tmp_path):
    making, settings = COMPOSE["gateway-secrets"], COMPOSE["gateway"]["environment"]
    script = [*making["entrypoint"], *making["command"]]
    subprocess.run(script, cwd=tmp_path, env=clean_environment(PATH=PATH), check=True, timeout=60)
    Tokens(tmp_path / settings["BLACKJACK_TOKEN_FILE"])
    wallet = seamless.main.make_context("wallet", list(COMPOSE["wallet"]["command"])).params
    keys = read_secrets(tmp_path / settings["BLACKJACK_WALLET_SECRET_FILE"])
    assert list(seamless.read_keys(tmp_path / wallet["secret_file"])) == keys
    assert settings["BLACKJACK_WALLET_URL"].endswith(f":{wallet['port']}")
