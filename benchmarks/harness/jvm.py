"""Builds the Java programs in peers/jvm and makes contenders of them."""

import subprocess
import sys

from benchmarks.harness.contenders import REPOSITORY, Contender, Job, peer_arguments
from benchmarks.harness.join_workload import JoinWorkload
from benchmarks.harness.workload import Workload

POM = REPOSITORY / "benchmarks" / "peers" / "jvm" / "pom.xml"
OUTPUT = REPOSITORY / ".cache" / "jvm-peers"
WARM_UP_CPU_S = 25

JAVA = [
    "env",
    "MALLOC_ARENA_MAX=2",  # or every thread keeps native memory of its own
    "java",
    "-XX:+UseParallelGC",
    "-XX:InitialTenuringThreshold=1",  # what survives one collection is state: stop copying it
    "-XX:MaxTenuringThreshold=1",
    "-XX:+ExitOnOutOfMemoryError",
    "-XX:-UsePerfData",  # its file would outlive a kill
    "-Djava.net.preferIPv4Stack=true",
    "-Dorg.slf4j.simpleLogger.defaultLogLevel=warn",
    f"-Dwarm.up.cpu.s={WARM_UP_CPU_S}",
]


def build() -> None:
    goals = ["compile", "dependency:copy-dependencies"]
    options = ["--batch-mode", "--quiet", "--projects", "streams,flink", f"-Doutput={OUTPUT}"]
    subprocess.run(["mvn", "--file", POM, *options, *goals], check=True, stdout=sys.stderr)


def jvm_peer(
    name: str, module: str, workload: Workload, young_mb: int, old_mb: int, *options: str
) -> Contender:
    """The heap has a fixed size, so that no time goes into growing it."""
    heap = [f"-Xms{young_mb + old_mb}m", f"-Xmx{young_mb + old_mb}m", f"-Xmn{young_mb}m"]
    joins = isinstance(workload, JoinWorkload)
    options += (f"-Devents={workload.events}",)
    program = ["-cp", f"{OUTPUT / module}/classes:{OUTPUT / module}/lib/*", f"{module.title()}Peer"]

    def command(job: Job) -> list[str]:
        temporary = f"-Djava.io.tmpdir={job.directory}"
        return [*JAVA, *heap, temporary, *options, *program, *peer_arguments(job, joins)]

    return Contender(name, command, warms_itself=True)
