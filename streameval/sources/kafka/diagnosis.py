"""Kafka's failures, in words that say what to change."""

from kafka import errors

from streameval.sources.kafka.wire import Address, BrokerError


def explain_broker(error: BrokerError, bootstrap: list[Address]) -> str:
    address = "{}:{}".format(*error.address)
    if error.address not in bootstrap:
        return (
            f"cannot reach the Kafka broker that advertises itself as {address} ({error.cause}). "
            "If it is up, correct its advertised.listeners"
        )
    return f"cannot reach Kafka at {address} ({error.cause}). Check `kafka.brokers` and that the broker is up"


def explain_topic(topic: str, code: int) -> str:
    kind = errors.for_code(code)
    if kind in (errors.UnknownTopicOrPartitionError, errors.UnknownTopicIdError):
        return f"the topic {topic} does not exist. Create it, or correct `topic`"
    if kind is errors.TopicAuthorizationFailedError:
        return f"not authorized: this client has no permission to read the topic {topic}. Grant it Read"
    return f"the topic {topic} cannot be read ({kind.message})"
