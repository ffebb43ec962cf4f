"""The followers' manifests pass their schemas, and their commands and settings are real."""

import shlex

import click
import kubernetes_validate
import pytest
import yaml
from dotenv import dotenv_values

from blackjack.common.cli.tree import commands_under
from blackjack.main import blackjack
from blackjack.notary.key import create_signing_key
from tests.support.tools import ROOT

FOLDER = ROOT / "deploy" / "kubernetes" / "followers"
KUSTOMIZATION = yaml.safe_load((FOLDER / "kustomization.yaml").read_text())
COMMON = yaml.safe_load((FOLDER / "follower.yaml").read_text())["spec"]["template"]
COMPOSE = yaml.safe_load((ROOT / "deploy" / "compose.yaml").read_text())["services"]
FOLLOWERS = ("api", "notary", "archive")


def manifests(name):
    return list(yaml.safe_load_all((FOLDER / name).read_text()))


def assert_runs_with(words, variables):
    """The flags parse, and the command reads each variable."""
    name, command = next(
        each for each in commands_under(blackjack) if " ".join(words).startswith(f"{each[0]} ")
    )
    click.Command.make_context(command, name, words[len(name.split()) :])
    assert set(variables) <= {parameter.envvar for parameter in command.params}


@pytest.mark.parametrize("name", KUSTOMIZATION["resources"])
def test_each_manifest_passes_the_kubernetes_schema(name):
    for manifest in manifests(name):
        kubernetes_validate.validate(manifest, "1.33", strict=True)
    manifest = manifests("archive.yaml")[0]
    manifest["spec"]["template"] = COMMON
    kubernetes_validate.validate(manifest, "1.33", strict=True)


@pytest.mark.parametrize("name", FOLLOWERS)
def test_each_pod_has_real_flags_and_the_files_that_they_name_and_no_master_key(name):
    pod = manifests(f"{name}.yaml")[0]["spec"]["template"]["spec"]
    settings, (container,) = dotenv_values(FOLDER / "settings.env"), pod["containers"]
    assert_runs_with(container["args"], settings)
    secrets = {each["name"]: each.get("files") for each in KUSTOMIZATION["secretGenerator"]}
    volumes = {each["name"]: each for each in pod.get("volumes", []) + COMMON["spec"]["volumes"]}
    mounts = container.get("volumeMounts", []) + COMMON["spec"]["containers"][0]["volumeMounts"]
    mounted = {
        path.replace("secrets", mount["mountPath"])
        for mount in mounts
        if (secret := volumes[mount["name"]].get("secret"))
        for path in secrets[secret["secretName"]]
    }
    assert {w for w in [*container["args"], *settings.values()] if w.startswith("/etc/")} <= mounted
    assert not any(path.endswith("keys.json") for path in mounted)


@pytest.mark.parametrize("name", ["notary", "archive"])
def test_a_rollout_stops_the_only_writer_before_it_starts_the_next(name):
    deployment = manifests(f"{name}.yaml")[0]["spec"]
    assert (deployment["replicas"], deployment["strategy"]) == (1, {"type": "Recreate"})


@pytest.mark.parametrize("name", FOLLOWERS)
def test_compose_runs_each_with_real_flags_and_no_master_key(name, tmp_path):
    key_file = COMPOSE["notary-key"]["command"][0].rpartition("> ")[2]
    key = str(create_signing_key(tmp_path / "notary.key", "localhost/trial"))
    words = COMPOSE[name]["command"]
    if "entrypoint" in COMPOSE[name]:
        words = shlex.split(words[0].partition("exec blackjack")[2].replace(key_file, key))
    assert_runs_with(words, COMPOSE[name]["environment"])
    assert not any(volume.startswith("keys:") for volume in COMPOSE[name]["volumes"])
