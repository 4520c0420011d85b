"""`python -m streameval.demo --brokers HOST:PORT`: the demo's traffic alone, for a daemon run elsewhere."""

import argparse
import signal
import sys

from streameval.commands.demo.fraud import LONG_ENOUGH_TO_PAGE, TOPICS
from streameval.commands.demo.traffic import Traffic, create_topics
from streameval.errors import ExpectedError
from streameval.sources.clock import now_ms


def main() -> None:
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda *_: sys.exit(0))
    parser = argparse.ArgumentParser("python -m streameval.demo", description="Send the demo's traffic.")
    parser.add_argument("--brokers", required=True, metavar="HOST:PORT", help="Kafka's address")
    brokers = parser.parse_args().brokers
    try:
        create_topics(brokers, TOPICS)
    except ExpectedError as error:
        parser.exit(error.exit_status, f"error: {error}\n")
    with Traffic(brokers, LONG_ENOUGH_TO_PAGE) as traffic:
        traffic.model.begin(now_ms())
        print(f"sending to {' and '.join(TOPICS)} at {brokers}", flush=True)
        signal.pause()


if __name__ == "__main__":
    main()
