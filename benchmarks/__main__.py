"""Measure streameval and its peers on Linux. A wrong count fails the run; a missed goal is only marked."""

import argparse
import sys
import tempfile
from contextlib import ExitStack
from pathlib import Path

from benchmarks.harness.bench import Bench
from benchmarks.harness.measure import BenchmarkError
from benchmarks.harness.report import print_machine
from benchmarks.harness.topics import Topics
from benchmarks.scenarios import (
    corners,
    drops,
    engines,
    estimates,
    evaluate,
    formats,
    join,
    join_scale,
    memory,
    pairs,
    quiet,
    replicas,
    scores,
    soak,
)
from tests.support.apache_kafka import ApacheKafka

ON_KAFKA = {
    "pairs": pairs,
    "memory": memory,
    "quiet": quiet,
    "join": join,
    "join-scale": join_scale,
    "scores": scores,
    "formats": formats,
    "engines": engines,
    "replicas": replicas,
    "corners": corners,
    "soak": soak,
}
SIMULATED = {"drops": drops, "estimates": estimates}
ON_FILES = {"evaluate": evaluate}
SCENARIOS = ON_KAFKA | SIMULATED | ON_FILES


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        prog="python -m benchmarks",
        description=__doc__,
        epilog="scenarios:\n" + "\n".join(f"  {name:12}{each.__doc__}" for name, each in SCENARIOS.items()),
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    add = parser.add_argument
    add("scenarios", nargs="*", metavar="SCENARIO", help="default: all but soak")
    add("--events", type=int, default=10_000_000, metavar="N", help="default: %(default)s")
    add("--only", action="append", metavar="NAME", help="run these contenders or corners alone; repeatable")
    add("--brokers", metavar="ADDR", help="default: start Apache Kafka, which needs java and mvn")
    add("--repeat", type=int, default=1, metavar="K", help="runs of each contender; the median is shown")
    add("--seed", type=int, default=1, help="of the simulations; default: %(default)s")
    add("--minutes", type=float, default=30, help="of the soak; default: %(default)s")
    add("--keep-topics", action="store_true", help="leave the topics on --brokers, to profile against")
    arguments = parser.parse_args()
    if unknown := set(arguments.scenarios) - set(SCENARIOS):
        parser.error(f"no scenario {', '.join(sorted(unknown))}: choose from {', '.join(SCENARIOS)}")
    if arguments.events < 1000 or arguments.repeat < 1:
        parser.error("--events must be at least 1000, and --repeat at least 1")
    if arguments.minutes < 1:
        parser.error("--minutes must be at least 1")
    return arguments


def run_on_kafka(names: list[str], arguments: argparse.Namespace) -> None:
    brokers = arguments.brokers
    print_machine(f"Kafka at {brokers}" if brokers else "One Apache Kafka node on the same cores")
    with ExitStack() as cleanup:
        if not brokers:
            directory = cleanup.enter_context(tempfile.TemporaryDirectory(prefix="streameval-kafka-"))
            settings = {"log.segment.delete.delay.ms": "0"}  # a deleted topic frees its gigabytes at once
            brokers = cleanup.enter_context(ApacheKafka(Path(directory), settings)).address
        topics = Topics(brokers, keep=arguments.keep_topics)
        cleanup.callback(topics.discard)
        bench = Bench(brokers, topics, arguments.events, arguments.repeat, arguments.only)
        for name in names:
            if name == "soak":
                soak.run(bench, arguments.minutes)
            else:
                ON_KAFKA[name].run(bench)


def main() -> None:
    arguments = parse_arguments()
    names = arguments.scenarios or [name for name in SCENARIOS if name != "soak"]
    if on_kafka := [name for name in names if name in ON_KAFKA]:
        run_on_kafka(on_kafka, arguments)
    else:
        print_machine("No Kafka")
    for name in names:
        if name in SIMULATED:
            SIMULATED[name].run(arguments.seed)
        elif name in ON_FILES:
            ON_FILES[name].run(arguments.events, arguments.repeat, arguments.seed)


if __name__ == "__main__":
    try:
        main()
    except BenchmarkError as error:
        sys.exit(f"Benchmark failed: {error}")
