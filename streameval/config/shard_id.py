"""Identifies a shard, and says which partitions belong to it."""

from typing import NamedTuple


class ShardId(NamedTuple):
    """Partitions whose number leaves the remainder `number`. One that is added later finds its shard so."""

    number: int = 0
    shards: int = 1

    def holds(self, partition: int) -> bool:
        return partition % self.shards == self.number


UNSHARDED = ShardId()
