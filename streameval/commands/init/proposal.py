"""Samples the topics, finds their format, and writes the text of the guessed config."""

from functools import partial
from typing import Any

from rich.console import Console

from streameval.commands.check.report import report
from streameval.commands.check.timing import rates
from streameval.commands.check.trial import Trial
from streameval.commands.init.connection import Connection
from streameval.commands.init.draft import Noted, plain, render
from streameval.commands.init.guessing import guess_monitor
from streameval.commands.init.guessing_wait import guess_sample, guess_wait
from streameval.commands.sampling.delays import Delays
from streameval.commands.sampling.survey import Survey
from streameval.commands.sampling.topics import SampledTopic
from streameval.config.durations import HOUR_MS, SECOND_MS, parse_duration_ms
from streameval.decode.choice import formats
from streameval.errors import InputError
from streameval.sources.schemas import open_registry

HEADING = (
    "# Guessed by `streameval init` from a sample. Read it, then run `streameval check --config FILE`.\n"
)


class Proposal:
    def __init__(
        self, connection: Connection, topic: str, labels_topic: str | None, named: dict[str, str]
    ) -> None:
        self._connection = connection
        labels = {"labels": {"topic": labels_topic}} if labels_topic else {}
        unguessed = {role: path for role, path in named.items() if role not in ("label", "prediction")}
        bare = connection.config({"name": topic, "topic": topic, "fields": unguessed} | labels)
        self._has_registry = bool(bare.schema_registry)
        self._topics = {name: SampledTopic(bare.kafka, name) for name in bare.monitors[0].topics}
        surveys, encodings = {}, {}
        for name in self._topics:
            encodings[name], surveys[name] = self._survey(name)
        newest_ms = max(
            int(one.times_ms.max()) for each in self._topics.values() for one in each.sample.records
        )
        guess = guess_monitor(surveys[topic], surveys.get(labels_topic or ""), named, newest_ms)
        monitor: dict[str, Any] = {"name": topic, "topic": topic}
        if encodings[topic] != "json":
            monitor["format"] = Noted(encodings[topic], "by the registry's schemas")
        if labels_topic and encodings[labels_topic] != encodings[topic]:
            guess["labels"]["format"] = encodings[labels_topic]
        monitor |= guess
        self._delays: Delays | None = None
        if join := monitor.get("labels"):
            monitor["labels"] = {"topic": join["topic"]} | self._measure_join(monitor) | join
        self._config = connection.config(plain(monitor), "the guessed config")
        self.text = HEADING + render(connection.shown(self._config) | {"monitors": [monitor]})

    def _measure_join(self, monitor: dict[str, Any]) -> dict[str, Noted]:
        """The settings that can be found only by trying the guessed fields."""
        config = self._connection.config(plain(monitor), "the guessed config")
        trial = Trial(config, config.monitors[0], self._topics)
        labels, self._delays = trial.config.labels, trial.delays
        assert labels
        wait = guess_wait(self._delays, labels.wait)
        keep_ms = parse_duration_ms(wait.value) + labels.grace_ms
        predictions, truths, span_ms = rates(trial, keep_ms)
        ids = (predictions + truths) * keep_ms / SECOND_MS if span_ms >= HOUR_MS else 0  # a burst is no rate
        return {"wait": wait} | guess_sample(ids, trial.config.limits.ids)

    def _survey(self, name: str) -> tuple[str, Survey]:
        """In the first format that can read the topic."""
        for encoding in ("json", "avro", "protobuf") if self._has_registry else ("json",):
            config = self._connection.config({"name": name, "topic": name, "format": encoding})
            survey = Survey(
                self._topics[name].sample, *formats(config.monitors[0], name, partial(open_registry, config))
            )
            if not survey.events:
                raise InputError(f"{name} holds no events to guess from. Run this again once it does")
            if survey.in_payload:
                return encoding, survey
        if survey.framed and not self._has_registry:
            raise InputError(
                f"{name} holds binary data in a Schema Registry's framing, such as Avro or Protobuf. Give "
                "--schema-registry URL; in a config that is `schema_registry` and `format`"
            )
        raise InputError(
            f"{name} holds no JSON objects, nor data of a known schema. For Protobuf without a registry, "
            "write a config with `format: protobuf` and `protobuf.descriptor_file`"
        )

    def report(self, console: Console) -> None:
        report(self._config, console, self._topics, self._delays)
