"""The shipped rules, routing and dashboard, as data."""

import json
from pathlib import Path
from typing import Any

import yaml

ROOT = Path(__file__).parents[2]
RULES = ROOT / "deploy/helm/streameval/files/rules.yml"
DASHBOARD = ROOT / "deploy/helm/streameval/files/dashboard.json"
ROUTING = ROOT / "deploy/alertmanager/alertmanager.yml"


def read_yaml(path: Path) -> dict[str, Any]:
    return yaml.safe_load(path.read_text())


def rules() -> list[dict[str, Any]]:
    return [rule for group in read_yaml(RULES)["groups"] for rule in group["rules"]]


def alerts() -> list[dict[str, Any]]:
    return [rule for rule in rules() if "alert" in rule]


def recorded() -> set[str]:
    return {rule["record"] for rule in rules() if "record" in rule}


def panels() -> list[dict[str, Any]]:
    return [panel for panel in json.loads(DASHBOARD.read_text())["panels"] if panel["type"] != "row"]


def query_variables() -> dict[str, str]:
    variables = json.loads(DASHBOARD.read_text())["templating"]["list"]
    return {one["name"]: one["query"] for one in variables if one["type"] == "query"}
