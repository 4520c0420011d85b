"""One Apache Kafka node (KRaft) on loopback, run by `java` from its Maven artifacts."""

import hashlib
import os
import signal
import subprocess
import tempfile
import uuid
from base64 import urlsafe_b64encode
from contextlib import suppress
from pathlib import Path
from typing import Self

from tests.support.processes import Process, free_port

POM = Path(__file__).with_name("kafka-pom.xml")
CACHE = Path(__file__).parents[2] / ".cache" / "kafka"

# The quick compiler and the simplest collector start soonest and leave the cores to the code under test.
JAVA = ["java", "-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC", "-Djava.net.preferIPv4Stack=true"]

SINGLE_NODE_SETTINGS = {
    "auto.create.topics.enable": "false",
    "group.initial.rebalance.delay.ms": "0",
    "offsets.topic.num.partitions": "1",
    "offsets.topic.replication.factor": "1",
    "transaction.state.log.min.isr": "1",
    "transaction.state.log.num.partitions": "1",
    "transaction.state.log.replication.factor": "1",
    # After a kill, the node cannot register again until its old session has timed out.
    "broker.heartbeat.interval.ms": "250",
    "broker.session.timeout.ms": "4000",
    "log.cleaner.backoff.ms": "500",
    "log.cleaner.dedupe.buffer.size": str(8 << 20),
}


def classpath() -> str:
    """The broker's jars, downloaded on first use and again whenever the POM changes."""
    listing = CACHE / f"classpath-{hashlib.sha256(POM.read_bytes()).hexdigest()[:12]}"
    if not (listing.exists() and all(map(os.path.exists, listing.read_text().split(os.pathsep)))):
        goal = "org.apache.maven.plugins:maven-dependency-plugin:3.8.1:build-classpath"
        options = [f"-Dmaven.repo.local={CACHE / 'repository'}", f"-Dmdep.outputFile={listing}"]
        subprocess.run(["mvn", "--batch-mode", "--quiet", "--file", POM, *options, goal], check=True)
    return listing.read_text()


class ApacheKafka:
    """A broker that keeps its data in `directory`, and comes back on the same port after a stop or kill."""

    def __init__(
        self,
        directory: Path,
        settings: dict[str, str] | None = None,
        port: int | None = None,
        heap: str = "512m",
    ) -> None:
        self._directory = directory.resolve()
        self.data_directory = self._directory / "data"
        self._settings = settings or {}
        self._heap = heap
        self._process: Process | None = None
        self._cluster_id = urlsafe_b64encode(uuid.uuid4().bytes).decode().rstrip("=")
        self._controller = ""
        self.address = f"127.0.0.1:{port or free_port()}"

    def start(self) -> None:
        """Return once the broker serves clients."""
        java = [*JAVA, f"-Xmx{self._heap}", "-cp", classpath()]
        properties = self._write_properties()
        if not (self.data_directory / "meta.properties").exists():
            format_storage = ["kafka.tools.StorageTool", "format", f"--cluster-id={self._cluster_id}"]
            formatter = Process([*java, *format_storage, "-c", properties], self._directory / "kafka.log")
            if formatter.wait(timeout_s=120) != 0:
                raise ChildProcessError(formatter.log)
        process = self._process = Process([*java, "kafka.Kafka", properties], self._directory / "kafka.log")
        process.wait_until(lambda: "Kafka Server started" in process.log, "Kafka to start", timeout_s=120)

    def further_broker(self, node_id: int) -> "ApacheKafka":
        """Another node of this running cluster, not yet started."""
        port = free_port()
        settings = {
            "process.roles": "broker",
            "node.id": str(node_id),
            "controller.quorum.voters": f"1@{self._controller}",
            "listeners": f"PLAINTEXT://127.0.0.1:{port}",
        }
        other = ApacheKafka(self._directory / f"node-{node_id}", settings, port, self._heap)
        other._cluster_id = self._cluster_id
        return other

    def stop(self) -> None:
        if self._process:
            self._process.stop()

    def kill(self) -> None:
        if self._process:
            self._process.kill()

    def __enter__(self) -> Self:
        self.start()
        return self

    def __exit__(self, *_: object) -> None:
        self.kill()

    def _write_properties(self) -> Path:
        controller = self._controller = f"127.0.0.1:{free_port()}"
        settings = {
            "process.roles": "broker,controller",
            "node.id": "1",
            "controller.quorum.voters": f"1@{controller}",
            "controller.listener.names": "CONTROLLER",
            "listeners": f"PLAINTEXT://{self.address},CONTROLLER://{controller}",
            "log.dirs": str(self.data_directory),
            **SINGLE_NODE_SETTINGS,
            **self._settings,
        }
        self._directory.mkdir(parents=True, exist_ok=True)
        path = self._directory / "server.properties"
        path.write_text("".join(f"{name}={value}\n" for name, value in settings.items()))
        return path


def main() -> None:
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with (
        suppress(KeyboardInterrupt),
        tempfile.TemporaryDirectory(prefix="streameval-kafka-") as directory,
        ApacheKafka(Path(directory), {"auto.create.topics.enable": "true"}, port=9092) as kafka,
    ):
        print(f"Apache Kafka is at {kafka.address}. Ctrl-C stops it and deletes its data.", flush=True)
        signal.pause()


if __name__ == "__main__":
    main()
