import re
import subprocess

import pytest

from streameval.outputs.catalogue import METRICS, PREFIX
from tests.support.alerting import ROOT, RULES, alerts, read_yaml, recorded
from tests.support.alertmanager import PROGRAM, Alertmanager, Webhook
from tests.support.prometheus import needs

CASES = ROOT / "deploy/prometheus/rules_test.yml"
SEVERITIES = {rule["alert"]: rule["labels"]["severity"] for rule in alerts()}

each_rule = pytest.mark.parametrize("rule", alerts(), ids=lambda rule: rule["alert"])


@needs("promtool")
@pytest.mark.parametrize(
    "arguments",
    [
        ("check", "rules", "--lint-fatal", RULES),
        ("check", "config", "--syntax-only", ROOT / "deploy/prometheus/prometheus.yml"),
        ("test", "rules", CASES),
    ],
    ids=["rules", "config", "cases"],
)
def test_promtool_passes(arguments):
    run = subprocess.run(["promtool", *arguments], capture_output=True, text=True, timeout=60)
    assert run.returncode == 0, run.stdout + run.stderr


@each_rule
def test_a_rule_has_a_case_that_fires_and_one_that_stays_quiet(rule):
    fires = {
        any(check["exp_alerts"] for check in case["alert_rule_test"])
        for case in read_yaml(CASES)["tests"]
        if case["alert_rule_test"][0]["alertname"] == rule["alert"]
    }
    assert fires == {True, False}


@each_rule
def test_a_rule_has_a_number_in_its_message_and_a_runbook_entry(rule):
    assert "$value" in rule["annotations"]["description"]
    page, anchor = rule["annotations"]["runbook"].split("#")
    assert anchor == rule["alert"].lower()
    assert f"### {rule['alert']}\n" in (ROOT / page).read_text()


def test_rules_name_only_metrics_that_exist():
    named = set(re.findall(rf"[\w:]*{PREFIX}[\w:]+", RULES.read_text()))
    assert named
    assert named <= {PREFIX + name for name in METRICS} | recorded()


@needs(PROGRAM)
@needs("amtool")
def test_causes_inhibit_their_symptoms_and_severity_picks_the_receiver(tmp_path):
    receivers = {
        ("LabelsStopped", "silent"): "page",
        ("KafkaUnreachable", "silent"): "page",
        ("RecallDropped", "silent"): None,
        ("PrecisionDropped", "silent"): None,
        ("RecallStillDown", "silent"): None,
        ("PrecisionStillDown", "silent"): None,
        ("ConsumerBehind", "silent"): None,
        ("ShardUnowned", "silent"): None,
        ("Blind", "silent"): None,
        ("Blind", "other"): "page",
        ("RecallDropped", "other"): "page",
        ("RecallStillDown", "other"): None,
        ("PrecisionStillDown", "other"): "ticket",
        ("ConsumerBehind", "other"): "ticket",
    }

    def key(labels):
        return labels["alertname"].removeprefix("Streameval"), labels["monitor"]

    with Webhook() as webhook, Alertmanager(tmp_path, webhook) as alertmanager:
        for name, monitor in receivers:
            alert = f"Streameval{name}"
            alertmanager.fire(alertname=alert, monitor=monitor, severity=SEVERITIES[alert])
        alertmanager.wait_until(lambda: len(webhook.alerts) >= 6, "six notifications")
        inhibited = {key(labels): None for labels in alertmanager.inhibited()}
    assert inhibited | {key(alert["labels"]): alert["receiver"] for alert in webhook.alerts} == receivers
