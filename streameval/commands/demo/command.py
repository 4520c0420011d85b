"""The flags of `streameval demo`, and the wiring of its broker, traffic and daemon."""

import logging
import tempfile
from contextlib import ExitStack
from typing import Any

import typer

from streameval.commands import options
from streameval.config import Config, validate
from streameval.daemon.process import Daemon
from streameval.log import log
from streameval.sources.clock import now_ms


def demo(listen: options.Listen = None, brokers: options.Brokers = None) -> None:
    """Watch a simulated fraud model, on an embedded broker unless --brokers names a real one."""
    # Only the demo needs librdkafka.
    from streameval.commands.demo import fraud, screen, traffic
    from streameval.sources.kafka.embedded import EmbeddedBroker

    log.setLevel(logging.WARNING)
    with ExitStack() as stack:
        kafka: dict[str, Any] = {"brokers": brokers}
        if not brokers:
            embedded = stack.enter_context(EmbeddedBroker())
            kafka = {"brokers": embedded.address, "options": {"api_version": embedded.API_VERSION}}
        document = {"kafka": kafka, "monitors": [fraud.MONITOR]} | options.given(listen=listen)
        document["state_dir"] = stack.enter_context(tempfile.TemporaryDirectory(prefix="streameval-demo-"))
        daemon = Daemon(validate(Config, document, "the command line"))
        if brokers:
            traffic.create_topics(brokers, fraud.TOPICS)
        model = stack.enter_context(traffic.Traffic(kafka["brokers"])).model
        shown = stack.enter_context(screen.Screen(daemon, model))

        def each_second() -> None:
            if daemon.ready:  # so that a first start's compiling does not eat into the story
                model.begin(now_ms())
            shown.update()

        raise typer.Exit(daemon.run(each_second))
