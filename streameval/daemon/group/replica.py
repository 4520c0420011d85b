"""Runs one monitor in a group: a worker for each of this replica's shards, and the sum of their figures."""

import threading
import time
from dataclasses import replace

from streameval.config import KafkaConfig, MonitorConfig
from streameval.config.shard_id import ShardId
from streameval.core.monitor import Monitor
from streameval.core.pooling import pool
from streameval.daemon.group.health import pool_health
from streameval.daemon.group.lease import Lease, MakeWorker
from streameval.daemon.group.membership import Membership, NotJoinedError
from streameval.daemon.group.state_topics import state_topic
from streameval.daemon.health import alert_settings
from streameval.daemon.worker import STALLED_SECONDS
from streameval.log import Notices
from streameval.outputs.status import Health, Status
from streameval.sources.clock import now_ms

RETRY_SECONDS = 1.0
LEAVE_SECONDS = 10.0


class Replica:
    def __init__(self, kafka: KafkaConfig, config: MonitorConfig, make_worker: MakeWorker) -> None:
        self.config = config
        self.ready = False
        self._kafka, self._make_worker = kafka, make_worker
        self._notices = Notices(config.name)
        self._topic = state_topic(kafka, config)
        self._leases: dict[int, Lease] = {}  # replaced, never changed, since scrapes read it
        self._shards: int | None = None
        self._problem: str | None = "joining the group"
        self._nothing = replace(Monitor(config).snapshot(now_ms()), windows={})
        self._turned_at = time.monotonic()
        self._session_seconds = kafka.options.session_timeout_ms / 1000

    @property
    def healthy(self) -> bool:
        stalled = any(one.stalled for one in self._leases.values())
        return not stalled and time.monotonic() - self._turned_at < STALLED_SECONDS

    def run(self, stop: threading.Event) -> None:
        while not stop.is_set():
            self._turned_at = time.monotonic()
            try:
                self._take_part(Membership(self._kafka, self.config), stop)
            except NotJoinedError as error:
                if str(error):
                    self._problem = str(error)
                    self._notices.warn(self._problem, f"{error}; retrying")
                stop.wait(RETRY_SECONDS)

    def _take_part(self, membership: Membership, stop: threading.Event) -> None:
        self._shards, self._problem, joined_at = membership.shards, None, time.monotonic()
        if max(membership.partition_counts) > membership.shards:
            counts = " and ".join(map(str, membership.partition_counts))
            self._notices.info(
                f"{counts} partitions make {membership.shards} shard(s); more replicas than that stay idle"
            )
        try:
            while not stop.is_set():
                given = membership.poll()
                self._follow(given, membership.shards)
                self._turned_at = time.monotonic()
                # A replica with no shard cannot tell being spare from not having been served yet.
                settled = bool(given) or self._turned_at > joined_at + self._session_seconds
                workers = [one.worker for one in self._leases.values()]
                self.ready |= settled and all(worker and worker.ready for worker in workers)
        finally:
            self._follow(set(), membership.shards, check=False)
            deadline = time.monotonic() + LEAVE_SECONDS
            for lease in self._leases.values():
                lease.thread.join(max(0, deadline - time.monotonic()))
            membership.close()

    def _follow(self, given: set[int], shards: int, check: bool = True) -> None:
        leases = dict(self._leases)
        for shard, lease in self._leases.items():
            if shard not in given:
                lease.release()
            if check and lease.failure:
                raise lease.failure
            # After being fenced, give the group time to say whether the shard is still ours.
            pause = 0 if lease.released else self._session_seconds / 4
            if lease.ended_at and time.monotonic() >= lease.ended_at + pause:
                del leases[shard]
        for shard in given - leases.keys():
            leases[shard] = Lease(
                self._kafka, self._topic, ShardId(shard, shards), self._make_worker, self._notices
            )
        self._leases = leases

    def status(self) -> Status:
        leases = self._leases
        shards = {shard: worker.status() for shard, one in sorted(leases.items()) if (worker := one.worker)}
        pooled = pool_health([one.health for one in shards.values()])
        stalls = {shard: f"shard {shard} has stalled" for shard, one in leases.items() if one.stalled}
        unconfirmed = any(
            not leases[shard].released for shard in leases.keys() - shards.keys() - stalls.keys()
        )
        own: Health = alert_settings(self.config) | {
            "ready": self.ready,
            "kafka_up": not self._problem and bool(pooled.get("kafka_up", not unconfirmed)),
            "shards": {(self._topic,): self._shards} if self._shards else None,
            "owned_shards": {(self._topic,): len(shards)},
            "shard_owned": {(self._topic, str(shard)): 1 for shard in shards},
        }
        problems = [self._problem, *stalls.values(), *(one.problem for one in shards.values())]
        return Status(
            self.config,
            pool([one.snapshot for one in shards.values()]) if shards else self._nothing,
            pooled | own,
            next(filter(None, problems), None if shards else "this replica has no shard at present"),
            self._notices,
            rejections={reason: last for one in shards.values() for reason, last in one.rejections.items()},
            shards={
                shard: {name: value for name, value in one.health.items() if name not in own}
                for shard, one in shards.items()
            },
        )
