"""Opens a monitor's checkpoints for reading. It never locks, claims or creates anything."""

from collections.abc import Iterator

from streameval.config import Config, KafkaConfig, MonitorConfig
from streameval.config.shard_id import ShardId
from streameval.daemon.group.membership import shard_count
from streameval.daemon.group.saved_partition import SavedPartition
from streameval.daemon.group.state_topics import list_topics, other_hashes, state_topic
from streameval.log import Notices
from streameval.state.saved_file import SavedFile
from streameval.state.settings_hash import settings_hash
from streameval.state.sqlite_file import file_name, files_named_for
from streameval.state.store import Store


def saved_stores(config: Config, monitor: MonitorConfig) -> Iterator[Store]:
    """One for each shard, empty if all saved state is under other settings. The caller closes them."""
    if config.kafka.scale_out:
        yield from _saved_partitions(config.kafka, monitor)
    elif files_named_for(monitor.name, config.state_dir):
        path = config.state_dir / file_name(monitor.name, settings_hash(monitor))
        yield SavedFile(path, monitor.name, locked=False)


def _saved_partitions(kafka: KafkaConfig, monitor: MonitorConfig) -> Iterator[Store]:
    topic, listed = state_topic(kafka, monitor), list_topics(kafka)
    shards = listed.get(topic, 0)
    if not shards and other_hashes(topic, listed) and listed.keys() >= set(monitor.topics):
        shards = shard_count([listed[name] for name in monitor.topics], bool(monitor.labels))
    for shard in range(shards):
        yield SavedPartition(kafka, topic, ShardId(shard, shards), Notices(monitor.name), topic in listed)
