"""The demo's live table."""

import time
from types import TracebackType

from rich.console import Console, Group
from rich.live import Live
from rich.text import Text

from streameval.commands.demo.fraud import FraudModel
from streameval.core.drops.detection import drop_statuses
from streameval.core.results import results
from streameval.daemon.process import Daemon
from streameval.outputs.terminal import recall_table
from streameval.sources.clock import now_ms

PLAIN_EVERY_SECONDS = 5
LEGEND = (
    "Measured: from the labels that came in the window (? if they may be unfair).\n"
    "Estimated: for the predictions made in it, once all their labels are in."
)


class Screen:
    """Redraws in place on a terminal, and prints now and then anywhere else."""

    def __init__(self, daemon: Daemon, model: FraudModel) -> None:
        self._daemon, self._model = daemon, model
        self._console = Console()
        self._live = Live(console=self._console, auto_refresh=False)
        self._print_at = 0.0

    def __enter__(self) -> "Screen":
        self._live.start()
        return self

    def __exit__(self, kind: type | None, error: BaseException | None, trace: TracebackType | None) -> None:
        self._live.stop()

    def update(self) -> None:
        if self._console.is_terminal:
            self._live.update(self._view(), refresh=True)
        elif self._daemon.ready and time.monotonic() >= self._print_at:
            self._print_at = time.monotonic() + PLAIN_EVERY_SECONDS
            self._console.print(self._view())

    def _view(self) -> Group:
        status = self._daemon.statuses()[0]
        scored = list(results(status.snapshot))
        alarms = [
            f"ALERT: the recall of version {one.version} dropped from {drop.before:.2f} "
            f"to an estimated {drop.since:.2f}."
            for one in drop_statuses(status.snapshot)
            if (drop := one.drops.get("recall"))
        ]
        if not self._daemon.ready:
            story = Text(status.problem or "Reading the history. The first start compiles for a few seconds.")
        elif alarms:
            story = Text("\n".join(alarms), "bold red")
        elif self._model.broken(now_ms()):
            story = Text(
                "A new kind of fraud is getting past version 1 in the Americas. Its chargebacks are slow, "
                "so watch the estimate move first.",
                "yellow",
            )
        else:
            story = Text("No drop in recall.", "green")
        legend = Text(LEGEND, "dim")
        footer = Text(f"Live page: {self._daemon.server.url}/    Metrics: /metrics    Ctrl-C stops", "dim")
        flow = Text(f"{status.health['pending_predictions']:,} predictions are waiting for their labels.")
        return Group(recall_table(scored), legend, story, flow, footer)
