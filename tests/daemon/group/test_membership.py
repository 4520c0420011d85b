from contextlib import closing, suppress

from streameval.config import Config
from streameval.daemon.group import membership
from streameval.daemon.group.membership import Membership, NotJoinedError
from tests.support.fleet import group_config, state_topics
from tests.support.processes import wait_until


def test_a_rejoin_for_new_metadata_survives_polls_that_time_out(real_broker, monkeypatch):
    """A new group's leader often meets this. Growing the state topic brings it about for certain."""
    settings = group_config(real_broker, {"name": "test", "topic": real_broker.create_topic()})
    config, state = Config.model_validate(settings), state_topics(settings)["test"]
    real_broker.create_topic(state)

    def join() -> Membership | None:
        with suppress(NotJoinedError):
            return Membership(config.kafka, config.monitors[0])

    with closing(wait_until(join, "the state topic")) as member:
        wait_until(lambda: member.poll() == {0}, "the first shard")
        real_broker.add_partitions(state, 2)
        coordinator = member._consumer._coordinator
        wait_until(
            lambda: coordinator._cluster.request_update() and coordinator.need_rejoin(), "new metadata"
        )
        with monkeypatch.context() as patch:
            patch.setattr(membership, "POLL_MS", 0)
            wait_until(lambda: member.poll() and coordinator.rejoining, "a poll to end in mid-rejoin")
        wait_until(lambda: coordinator._join_task.is_done, "the broker's answer")
        wait_until(lambda: member.poll() == {0, 1}, "both shards", 15)
