"""A monitor's checkpoints, opened without locking, claiming or creating anything."""

from collections.abc import Iterator

from streameval.config import Config, KafkaConfig, MonitorConfig
from streameval.notices import Notices
from streameval.scale_out.membership import shard_count
from streameval.scale_out.saved_partition import SavedPartition
from streameval.scale_out.state_topics import list_topics, other_meanings, state_topic
from streameval.share import Share
from streameval.state.meaning import meaning
from streameval.state.saved_file import SavedFile
from streameval.state.sqlite_file import file_name, files_named_for
from streameval.state.store import Store


def saved_stores(config: Config, monitor: MonitorConfig) -> Iterator[Store]:
    """One for each shard, empty if the monitor's only state has other meanings. The caller closes them."""
    if config.kafka.scale_out:
        yield from _saved_partitions(config.kafka, monitor)
    elif files_named_for(monitor.name, config.state_dir):
        path = config.state_dir / file_name(monitor.name, meaning(monitor))
        yield SavedFile(path, monitor.name, locked=False)


def _saved_partitions(kafka: KafkaConfig, monitor: MonitorConfig) -> Iterator[Store]:
    topic, listed = state_topic(kafka, monitor), list_topics(kafka)
    shards = listed.get(topic, 0)
    if not shards and other_meanings(topic, listed) and listed.keys() >= set(monitor.topics):
        shards = shard_count([listed[name] for name in monitor.topics], bool(monitor.labels))
    for shard in range(shards):
        yield SavedPartition(kafka, topic, Share(shard, shards), Notices(monitor.name), topic in listed)
