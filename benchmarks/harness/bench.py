"""What a scenario is given: the command line's choices, a broker, and a way to measure on it."""

from collections import defaultdict
from dataclasses import dataclass, replace
from itertools import groupby

from benchmarks.harness.contenders import Contender, running
from benchmarks.harness.measure import SCRAPE_EVERY_S, BenchmarkError, Result, read_through
from benchmarks.harness.report import note
from benchmarks.harness.topics import FilledTopic, Topics
from benchmarks.harness.workload import Workload

WARM_UP_EVENTS = 200_000


@dataclass(frozen=True)
class Bench:
    brokers: str
    topics: Topics
    events: int
    repeat: int
    only: list[str] | None
    scrape_every_s: float = SCRAPE_EVERY_S

    def measure(self, contender: Contender, topic: FilledTopic) -> Result:
        with running(contender, self.brokers, topic.name) as process:
            return read_through(process, topic, self.scrape_every_s)

    def warm_up(self, contender: Contender, workload: Workload, batch_limit_bytes: int) -> None:
        """One unmeasured run, for Numba's cache, Python's bytecode and the broker's compiler."""
        small = replace(workload, events=WARM_UP_EVENTS)
        self.measure(contender, self.topics.filled(small, batch_limit_bytes))

    def compare(
        self, contenders: list[Contender], workload: Workload, batch_limit_bytes: int
    ) -> dict[str, list[Result]]:
        """Each chosen contender's runs. Those that share a topic take turns, so noise falls on all alike."""
        chosen = [contender for contender in contenders if not self.only or contender.name in self.only]
        if not chosen:
            names = ", ".join(contender.name for contender in contenders)
            raise BenchmarkError(f"--only names none of this scenario's contenders: {names}")
        for contender in chosen:
            if not contender.warms_itself:
                self.warm_up(contender, workload, batch_limit_bytes)
        results, served = defaultdict(list), None
        for events, group in groupby(chosen, lambda contender: min(workload.events, contender.most_events)):
            for contender in list(group) * self.repeat:
                topic = self.topics.filled(replace(workload, events=events), batch_limit_bytes)
                # The broker's first pass over a topic is its slowest, and would always fall to the same one.
                if topic is not served and contender is chosen[0]:
                    self.measure(contender, topic)
                served, result = topic, self.measure(contender, topic)
                results[contender.name].append(result)
                note(f"{contender.name}: {result.events_per_s:,.0f} events/s, counts right")
        return results
