import json
import re
from pathlib import Path
from types import SimpleNamespace

import pytest
import yaml

from streameval import __version__
from streameval.config import load_config
from streameval.outputs.routes import Routes
from tests.support.packaging import CHART, ROOT, image_flag, image_port, instructions, run_tool, tool_output

MINIMAL = (
    "--set",
    "config.kafka.brokers=kafka:9092",
    "--set-json",
    'config.monitors=[{"name":"a","topic":"a"}]',
)


def render(*arguments: str | Path) -> dict[str, dict]:
    """The manifests by their kind, and ConfigMaps by their one file."""
    manifests = yaml.safe_load_all(tool_output("helm", "template", "prod", CHART, *arguments))
    return {next(iter(one.get("data", [one["kind"]]))): one for one in manifests if one}


def pod_of(manifests: dict) -> dict:
    return manifests["StatefulSet"]["spec"]["template"]


@pytest.fixture(scope="module")
def values(tmp_path_factory) -> Path:
    """The example in the docs, which turns everything on."""
    path = tmp_path_factory.mktemp("chart") / "values.yaml"
    path.write_text(re.search(r"```yaml\n(.*?)```", (ROOT / "docs/deployment.md").read_text(), re.S)[1])
    return path


@pytest.fixture(scope="module")
def manifests(values) -> dict[str, dict]:
    return render("--values", values)


def test_lint_passes(values):
    assert "0 chart(s) failed" in tool_output("helm", "lint", "--strict", CHART, "--values", values)


def test_needs_no_operator_by_default():
    minimal = render(*MINIMAL)
    assert minimal.keys() == {"streameval.yml", "Service", "StatefulSet"}
    assert pod_of(minimal)["spec"]["containers"][0]["image"] == f"streameval:{__version__}"


@pytest.mark.parametrize(("given", "missing"), [(MINIMAL[2:], "kafka.brokers"), (MINIMAL[:2], "monitors")])
def test_a_missing_setting_is_named(given, missing):
    refused = run_tool("helm", "template", CHART, *given)
    assert refused.returncode != 0
    assert f"set config.{missing}" in refused.stderr


def test_the_daemon_reads_the_config_with_its_secret(manifests, tmp_path, monkeypatch):
    (container,) = pod_of(manifests)["spec"]["containers"]
    (variable,) = container["env"]
    monkeypatch.setenv(variable["name"], "from the secret")
    path = tmp_path / Path(image_flag("--config")).name
    path.write_text(manifests[path.name]["data"][path.name])
    config = load_config(path)
    assert config.kafka.options.for_client()["sasl_plain_password"] == "from the secret"
    assert config.monitors[0].limits.ids == 20_000_000  # Helm holds numbers as floats


def test_a_changed_config_restarts_the_pod():
    before, after = render(*MINIMAL), render(*MINIMAL, "--set", "config.kafka.group=other")
    assert pod_of(before)["metadata"]["annotations"] != pod_of(after)["metadata"]["annotations"]


def test_the_pod_fits_the_image(manifests):
    pod = pod_of(manifests)["spec"]
    (container,) = pod["containers"]
    assert "command" not in container  # the entrypoint supplies the compiled kernels
    assert container["ports"] == [{"name": "http", "containerPort": image_port()}]
    assert ["{runAsUser}:{fsGroup}".format(**pod["securityContext"])] == instructions("USER")
    assert container["securityContext"]["readOnlyRootFilesystem"]
    mounted = {mount["mountPath"]: mount["name"] for mount in container["volumeMounts"]}
    volumes = {volume["name"]: volume for volume in pod["volumes"]}
    (claim,) = manifests["StatefulSet"]["spec"]["volumeClaimTemplates"]
    assert mounted[image_flag("--state-dir")] == claim["metadata"]["name"]
    assert "emptyDir" in volumes[mounted["/tmp"]]
    config = volumes[mounted[str(Path(image_flag("--config")).parent)]]
    assert config["configMap"]["name"] == manifests["streameval.yml"]["metadata"]["name"]


def test_a_pod_that_is_catching_up_lives_and_is_scraped(manifests):
    (container,) = pod_of(manifests)["spec"]["containers"]
    routes = Routes(SimpleNamespace(healthy=True, ready=False, statuses=list))
    probes = [container[f"{name}Probe"] for name in ("startup", "liveness", "readiness")]
    assert [routes.get(probe["httpGet"]["path"]).status for probe in probes] == [200, 200, 503]
    assert probes[0]["periodSeconds"] * probes[0]["failureThreshold"] == 1800

    service, scraping = manifests["Service"], manifests["ServiceMonitor"]["spec"]
    assert service["spec"]["publishNotReadyAddresses"]
    assert service["spec"]["selector"] == pod_of(manifests)["metadata"]["labels"]
    assert scraping["selector"]["matchLabels"].items() <= service["metadata"]["labels"].items()
    assert service["metadata"]["labels"][scraping["jobLabel"]] == "streameval"
    (endpoint,) = scraping["endpoints"]
    assert endpoint["port"] == service["spec"]["ports"][0]["name"]
    assert routes.get(endpoint["path"]).status == 200


@pytest.mark.parametrize(
    ("tls", "scheme"), [((), "HTTP"), (("--set", "config.tls.cert_file=a,config.tls.key_file=b"), "HTTPS")]
)
def test_probes_follow_tls(tls, scheme):
    (container,) = pod_of(render(*MINIMAL, *tls))["spec"]["containers"]
    probes = [container[f"{name}Probe"] for name in ("startup", "liveness", "readiness")]
    assert [probe["httpGet"]["scheme"] for probe in probes] == [scheme] * 3


def test_rules_and_dashboard_arrive_unchanged(manifests):
    assert manifests["PrometheusRule"]["spec"] == yaml.safe_load((CHART / "files/rules.yml").read_text())
    assert manifests["PrometheusRule"]["metadata"]["labels"]["release"] == "kube-prometheus-stack"
    dashboard = manifests["streameval.json"]["data"]["streameval.json"]
    assert json.loads(dashboard) == json.loads((CHART / "files/dashboard.json").read_text())


@pytest.mark.parametrize(("choice", "claims"), [("config.kafka.scale_out", 0), ("independentCopies", 1)])
def test_only_independent_copies_claim_a_volume(choice, claims):
    spec = render(*MINIMAL, "--set", f"replicas=3,{choice}=true")["StatefulSet"]["spec"]
    assert spec["replicas"] == 3
    claimed, pod = spec.get("volumeClaimTemplates", []), spec["template"]["spec"]
    assert len(claimed) == claims
    volumes = {one["name"] for one in pod["volumes"]} | {one["metadata"]["name"] for one in claimed}
    assert {mount["name"] for mount in pod["containers"][0]["volumeMounts"]} == volumes


@pytest.mark.parametrize(
    "settings",
    ["replicas=2", "config.kafka.scale_out=true,independentCopies=true", "config.kafka.scale_out=no"],
)
def test_replicas_need_one_clear_purpose(settings):
    refused = run_tool("helm", "template", CHART, *MINIMAL, "--set", settings)
    assert refused.returncode != 0
    assert "set config.kafka.scale_out" in refused.stderr
