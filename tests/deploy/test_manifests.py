"""The files in deploy/ pass their schemas, and fit the command that they run."""

import re
import shutil
import subprocess
import sys
import zipfile

import kubernetes_validate
import pytest
import yaml
from dotenv import dotenv_values

from blackjack.common.signals import STOP_SECONDS_MAX
from blackjack.serve.cli import serve
from tests.support.tools import ROOT

DEPLOY = ROOT / "deploy"
KUBERNETES = DEPLOY / "kubernetes"
KUBERNETES_VERSION = "1.33"
VARIABLES = {parameter.envvar for parameter in serve.command.params}


def load(path):
    return yaml.safe_load(path.read_text())


KUSTOMIZATION = load(KUBERNETES / "kustomization.yaml")
POD = load(KUBERNETES / "deployment.yaml")["spec"]["template"]


def test_the_compose_file_passes_its_schema():
    command = [sys.executable, "-m", "check_jsonschema", "--builtin-schema", "vendor.compose-spec"]
    done = subprocess.run([*command, DEPLOY / "compose.yaml"], capture_output=True, text=True)
    assert done.returncode == 0, done.stdout


def test_compose_runs_two_replicas_with_real_settings_and_publishes_only_on_loopback():
    services = load(DEPLOY / "compose.yaml")["services"].values()
    replicas = [service for service in services if service.get("command") == ["serve"]]
    assert len(replicas) == 2
    assert all(replica["environment"].keys() <= VARIABLES for replica in replicas)
    ports = [port for service in services for port in service.get("ports", [])]
    assert {port.split(":")[0] for port in ports} == {"127.0.0.1"}


@pytest.mark.parametrize("name", KUSTOMIZATION["resources"])
def test_each_manifest_passes_the_kubernetes_schema_which_refuses_a_misspelling(name):
    manifest = load(KUBERNETES / name)
    kubernetes_validate.validate(manifest, KUBERNETES_VERSION, strict=True)
    manifest["spec"]["selectr"] = {}
    with pytest.raises(kubernetes_validate.ValidationError):
        kubernetes_validate.validate(manifest, KUBERNETES_VERSION, strict=True)


def test_the_pod_is_given_real_settings_and_each_file_that_they_name():
    settings = dotenv_values(KUBERNETES / "settings.env")
    assert settings.keys() <= VARIABLES
    [mount] = POD["spec"]["containers"][0]["volumeMounts"]
    [secret] = KUSTOMIZATION["secretGenerator"]
    mounted = {f"{mount['mountPath']}/{path.rpartition('/')[2]}" for path in secret["files"]}
    assert {value for name, value in settings.items() if name.endswith("_FILE")} == mounted


def test_the_selectors_find_the_pod_and_it_has_time_to_stop():
    assert load(KUBERNETES / "service.yaml")["spec"]["selector"] == POD["metadata"]["labels"]
    budget = load(KUBERNETES / "disruption-budget.yaml")["spec"]
    assert budget["selector"]["matchLabels"] == POD["metadata"]["labels"]
    assert POD["spec"]["terminationGracePeriodSeconds"] > STOP_SECONDS_MAX


def test_what_the_dockerfile_copies_is_enough_to_build_the_package(tmp_path):
    dockerfile = (DEPLOY / "Dockerfile").read_text()
    let_in = re.findall(r"^!(.*)", (DEPLOY / "Dockerfile.dockerignore").read_text(), re.M)
    for *sources, target in map(str.split, re.findall(r"^COPY ([^-].*)", dockerfile, re.M)):
        for source in sources:
            assert source in let_in
            copy = shutil.copytree if (ROOT / source).is_dir() else shutil.copy
            copy(ROOT / source, tmp_path / target)
    build = [sys.executable, "-m", "hatchling", "build", "--target", "wheel"]
    subprocess.run(build, cwd=tmp_path, check=True, capture_output=True)
    [wheel] = (tmp_path / "dist").iterdir()
    assert "blackjack/serve/contract_page.html" in zipfile.ZipFile(wheel).namelist()
    assert KUSTOMIZATION["images"][0]["newTag"] == wheel.name.split("-")[1]
    assert re.search(r"^USER [1-9]", dockerfile, re.M)
