"""Which partitions belong to a shard."""

from typing import NamedTuple


class Share(NamedTuple):
    """Partitions whose number leaves the remainder `shard`. One that is added later finds its shard so."""

    shard: int = 0
    shards: int = 1

    def holds(self, partition: int) -> bool:
        return partition % self.shards == self.shard


WHOLE = Share()
