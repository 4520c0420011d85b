"""Events that were taken over from another checkpoint and have yet to join, to and from this one."""

from streameval.core.join.inheritance import Inheritance
from streameval.state.counts import Json, load_chunk, save_chunk
from streameval.state.parts import Parts


def save_inheritances(inheritances: list[Inheritance], parts: Parts) -> list[Json]:
    return [
        one.fields_to_save() | {"chunks": [save_chunk(chunk, parts) for chunk in one.chunks]}
        for one in inheritances
    ]


def load_inheritances(saved: list[Json], parts: Parts) -> list[Inheritance]:
    inheritances = [Inheritance(**fields) for fields in saved]
    for one, fields in zip(inheritances, saved, strict=True):
        one.chunks = [load_chunk(chunk, parts) for chunk in fields["chunks"]]
        one.models = [name and (name[0], name[1]) for name in one.models]
    return inheritances
