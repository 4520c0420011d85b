"""Kafka, the daemon, Prometheus and Alertmanager, from a broken model to a page and back."""

import math
import re
import time
from contextlib import ExitStack
from itertools import count
from string import Template

import yaml

from tests.support.alerting import RULES, panels, query_variables, read_yaml, rules
from tests.support.alertmanager import PROGRAM, Alertmanager, Webhook
from tests.support.broker import Record, send
from tests.support.daemon import Daemon, config_for, joining
from tests.support.events import labelled, ms_ago, pair, pairs, predicted
from tests.support.prometheus import Prometheus, needs

HEALTHY, BROKEN = pairs(tp=45, fn=5, fp=5, tn=45), pairs(tp=15, fn=35, fp=1, tn=49)
MODEL = {"model": "forest", "version": "7"}
PETS = [pair("cat", "cat", **MODEL), pair("dog", "dog", **MODEL)] * 9 + [pair("cat", "dog", **MODEL)]
QUIET_S = 6  # well over a scrape, an evaluation, `for` and `group_wait`, at a second each


class Traffic:
    """A binary model whose labels are joined, beside a multiclass one that stays healthy."""

    def __init__(self, broker) -> None:
        alerts = {"min_recall": 0.2, "min_precision": 0.2, "max_silence": "1m"}
        self.fraud = joining(broker, "fraud") | {"alerts": alerts, "slices": {"region": "region"}}
        self.pets = {"name": "pets", "topic": broker.create_topic(), "task": "multiclass", "alerts": alerts}
        self._producer, self._ids = broker.producer(), count()
        # Scores from before the window, for `score_shift`.
        earlier = [
            predicted(f"early-{n}", n % 2, score=0.2 + 0.6 * (n % 2), region=n // 2 % 2, **MODEL)
            for n in range(2000)
        ]
        send(self._producer, self.fraud["topic"], [Record(one, timestamp_ms=ms_ago(900)) for one in earlier])

    def send(self, outcomes) -> None:
        numbered = [(next(self._ids), one) for one in outcomes]
        predictions = [
            predicted(
                number, one["prediction"], score=0.2 + 0.6 * one["prediction"], region=number % 2, **MODEL
            )
            for number, one in numbered
        ]
        labels = [labelled(number, one["label"]) for number, one in numbered]
        send(self._producer, self.fraud["topic"], predictions)
        send(self._producer, self.fraud["labels"]["topic"], labels)
        send(self._producer, self.pets["topic"], PETS)


def prometheus_settings(directory, alertmanager):
    """The shipped rules, with only their waits shortened."""
    shipped = read_yaml(RULES)
    for group in shipped["groups"]:
        for rule in group["rules"]:
            rule |= {wait: "1s" for wait in ("for", "keep_firing_for") if wait in rule}
    path = directory / "rules.yml"
    path.write_text(yaml.safe_dump(shipped))
    return {
        "global": {"evaluation_interval": "1s"},
        "rule_files": [str(path)],
        "alerting": {"alertmanagers": [{"static_configs": [{"targets": [alertmanager.address]}]}]},
    }


def dashboard_choices(prometheus, monitor):
    """Take a value of each variable in turn, as Grafana would."""
    chosen = {"__rate_interval": "5s"}
    for name, query in query_variables().items():
        selector, label = re.fullmatch(r"label_values\((.*), (\w+)\)", query).groups()
        values = prometheus.api(f"label/{label}/values", {"match[]": Template(selector).substitute(chosen)})
        chosen[name] = {"monitor": monitor, "window": "5m", **MODEL}[name]
        assert chosen[name] in values, query
    return chosen


def queries_without_data(prometheus, monitor, start_s):
    chosen = dashboard_choices(prometheus, monitor)

    def has_data(target):
        query = Template(target["expr"]).substitute(chosen)
        if target["instant"]:
            return any(math.isfinite(value) for _, value in prometheus.query(query))
        return any(map(math.isfinite, prometheus.values_since(query, start_s)))

    return {target["expr"] for panel in panels() for target in panel["targets"] if not has_data(target)}


@needs("prometheus")
@needs(PROGRAM)
def test_a_drop_pages_until_recovery_and_the_dashboard_shows_it(real_broker, tmp_path):
    traffic, start_s = Traffic(real_broker), time.time()
    config = config_for(real_broker, traffic.fraud, traffic.pets)
    with ExitStack() as running:
        daemon = running.enter_context(Daemon.with_config(tmp_path, config))
        # A first run compiles as events arrive, which holds a scrape up for longer than this test's second.
        daemon.scrape_when(
            lambda page: traffic.send(HEALTHY) or len(page.values("recall_dropped")) == 3, "pairs"
        )
        webhook = running.enter_context(Webhook())
        alertmanager = running.enter_context(Alertmanager(tmp_path, webhook))
        settings = prometheus_settings(tmp_path, alertmanager)
        prometheus = running.enter_context(Prometheus(tmp_path, daemon.address, **settings))

        def send_until(outcomes, condition, what):
            return prometheus.wait_until(lambda: traffic.send(outcomes) or condition(), what)

        def is_judging():
            connected = prometheus.api("alertmanagers", {})["activeAlertmanagers"]
            return (
                connected
                and len(prometheus.query("streameval_recall_dropped and on () streameval_ready == 1")) == 3
            )

        send_until(HEALTHY, is_judging, "all three classes to be watched")
        quiet_until = time.monotonic() + QUIET_S
        send_until(HEALTHY, lambda: time.monotonic() > quiet_until, "a healthy while")
        assert webhook.alerts == []
        assert prometheus.values_since("ALERTS", start_s) == []

        def sent_to(receiver):
            return [alert for alert in webhook.alerts if alert["receiver"] == receiver]

        [page] = send_until(BROKEN, lambda: sent_to("page"), "a page")
        assert page["status"] == "firing"
        labels = {"alertname": "StreamevalRecallDropped", "severity": "critical", "monitor": "fraud"}
        assert page["labels"] == labels | MODEL | {"class": "1"}
        levels = re.search(r"fell from ([\d.]+) to ([\d.]+),", page["annotations"]["description"])
        before, since = map(float, levels.groups())
        # 0.9 and 0.3, but the second in which the model broke holds some of each.
        assert 0.8 < before < 0.92
        assert 0.25 < since < 0.6

        # The broken model also flags a third as often.
        send_until(
            BROKEN,
            lambda: prometheus.values_since("streameval_slice_predictions_shifted", start_s),
            "a slice to shift",
        )
        ticket, *_ = send_until(BROKEN, lambda: sent_to("ticket"), "a ticket")
        assert ticket["labels"] == labels | MODEL | {
            "alertname": "StreamevalPredictionsShifted",
            "severity": "warning",
        }

        [end] = send_until(HEALTHY, lambda: sent_to("page")[1:], "the page to resolve")
        assert (end["status"], end["labels"]) == ("resolved", page["labels"])

        send_until(pairs(tp=45, fn=5, fp=45, tn=5), lambda: sent_to("page")[2:], "a page for precision")
        assert sent_to("page")[2]["labels"] == page["labels"] | {"alertname": "StreamevalPrecisionDropped"}

        health = [
            rule["health"] for group in prometheus.api("rules", {})["groups"] for rule in group["rules"]
        ]
        assert health == ["ok"] * len(rules())
        binary, multiclass = (queries_without_data(prometheus, name, start_s) for name in ("fraud", "pets"))
        of_groups = {query for query in binary if "_shards" in query}
        assert binary & multiclass == of_groups
        assert all(re.search("streameval_(class_|confusion)", query) for query in binary - of_groups), binary


@needs("prometheus")
@needs(PROGRAM)
def test_a_model_that_turns_to_nan_scores_pages_as_blind(real_broker, tmp_path):
    topic, producer = real_broker.create_topic(), real_broker.producer()
    healthy = [{"label": one["label"], "score": 0.2 + 0.6 * one["prediction"], **MODEL} for one in HEALTHY]
    broken = [one | {"score": math.nan} for one in healthy]
    send(producer, topic, healthy)
    with ExitStack() as running:
        config = config_for(real_broker, {"name": "fraud", "topic": topic})
        daemon = running.enter_context(Daemon.with_config(tmp_path, config))
        assert daemon.scrape_after(len(healthy), "fraud").values("recall") == [0.9] * 3
        webhook = running.enter_context(Webhook())
        alertmanager = running.enter_context(Alertmanager(tmp_path, webhook))
        settings = prometheus_settings(tmp_path, alertmanager)
        prometheus = running.enter_context(Prometheus(tmp_path, daemon.address, **settings))

        def pages_after(events, status):
            def pages():
                send(producer, topic, events)
                return [alert for alert in webhook.received(status) if alert["receiver"] == "page"]

            return prometheus.wait_until(pages, f"a page that is {status}")

        [page] = pages_after(broken, "firing")
        labels = {"alertname": "StreamevalBlind", "severity": "critical", "monitor": "fraud"}
        assert page["labels"] == labels | MODEL
        assert "Cause: rejected_events." in page["annotations"]["description"]
        assert daemon.scrape().values("recall") == []
        daemon.wait_for_log("withheld", "most as bad_score", "`fields.score`")

        [end] = pages_after(healthy, "resolved")
        assert end["labels"] == page["labels"]
