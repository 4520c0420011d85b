"""PromQL that is right for one daemon, for replicas and for independent copies."""

MONITOR = 'monitor="$monitor"'
MODEL = f'{MONITOR}, model=~"$model", version=~"$version"'
WINDOW = f'{MODEL}, window="$window"'
# A daemon that cannot name a model may be missing the chosen one.
MODEL_OR_UNNAMED = f'{MONITOR}, model=~"$model|", version=~"$version|"'

REPLICA = "namespace, job, instance, monitor"
CHOSEN = f"replica:streameval_chosen:info{{{MONITOR}}}"


def series(name: str, labels: str = MONITOR) -> str:
    return f"streameval_{name}{{{labels}}}"


def fleet(name: str) -> str:
    return f"fleet:{series(name, WINDOW)}"


def of_each_replica(name: str, labels: str = WINDOW) -> str:
    """A figure that cannot be pooled, from each replica of the copy that gives the fleet's."""
    return f"({series(name, labels)} and on ({REPLICA}, window) {CHOSEN})"


def of_sole_replica(name: str) -> str:
    """A daemon's own figure, where it is the whole fleet's."""
    place = "namespace, monitor, window"
    alone = f"{of_each_replica(name)} and on ({place}) count by ({place}) ({CHOSEN}) == 1"
    return f"max by ({place}, model, version, class) ({alone})"


def of_one_copy(amount: str, *labels: str) -> str:
    """The sum over shards, in the copy where it is highest. A shard that has just moved counts once."""
    kept = ", ".join(("namespace", *labels))
    placed = f"{amount} * on ({REPLICA}) group_left (copy) replica:{series('copy:info')}"
    shards = f"max by ({kept}, copy, shard) ({placed})"
    return f"max by ({kept}) (sum by ({kept}, copy) ({shards}))"


def per_second(counter: str, *labels: str) -> str:
    """After a crash a counter steps back to its checkpoint, which rate() would draw as a huge spike."""
    return of_one_copy(f"clamp_min(deriv({series(counter)}[$__rate_interval]), 0)", *labels)
