"""A join's `wait` from the measured delay of its labels, and a `sample` if that would not fit in memory."""

from streameval.commands.init.draft import Noted
from streameval.commands.sampling.delays import Delays
from streameval.config.durations import duration_above, parse_duration_ms

ROOM = 0.8  # of `limits.ids`, since rates vary


def guess_wait(delays: Delays | None, default: str) -> Noted:
    if not delays or not delays.outcomes:
        why = "no sampled label found its prediction"
        return Noted(default, f"not measured, as {why}: set it to the longest that a label takes")
    wait, note = delays.wait_at_least(default), delays.summary()
    if wait == default:
        note += ". This is the default"
    # However few the labels, a wait that pairs none of them would count nothing.
    if min(one.delays_ms[0] for one in delays.outcomes) > parse_duration_ms(wait):
        wait = duration_above(max(one.delays_ms[-1] for one in delays.outcomes))
        note = f"{delays.summary()}. This covers those that were seen"
    if doubts := delays.doubts(parse_duration_ms(wait)):
        note = f"not sure, and may be too short: {'; '.join(doubts)}. So far, {note}"
    return Noted(wait, note)


def guess_sample(ids: float, limit: int) -> dict[str, Noted]:
    if ids <= ROOM * limit:
        return {}
    note = f"this wait would hold about {ids:,.0f} ids, and `limits.ids` is {limit:,}. Or raise that"
    return {"sample": Noted(max(0.0001, float(f"{ROOM * limit / ids:.2g}")), note)}
