"""JSON events made a column at a time, since formatting them one by one would be the slowest step."""

from typing import NamedTuple

import numpy as np

ID, PROBABILITY = "#" * 16, "?" * 6


class Values(NamedTuple):
    """Row i of `padded` holds an event in its first `lengths[i]` bytes."""

    padded: np.ndarray
    lengths: np.ndarray

    def as_bytes(self) -> list[bytes]:
        return [row[:length].tobytes() for row, length in zip(self.padded, self.lengths, strict=True)]

    def where(self, chosen: np.ndarray) -> "Values":
        return Values(self.padded[chosen], self.lengths[chosen])


class Templates:
    """Texts with the mark ID, at the same place in all, and perhaps the mark PROBABILITY."""

    def __init__(self, texts: list[str]) -> None:
        self._padded = np.array(texts, "S").view(np.uint8).reshape(len(texts), -1)
        self._lengths = np.array([len(text) for text in texts])
        self._id_at = texts[0].index(ID)
        self._probability_at = np.array([text.find(PROBABILITY) for text in texts])

    def fill(self, chosen: np.ndarray, ids: np.ndarray, probability_ppm: np.ndarray | None = None) -> Values:
        padded = self._padded.take(chosen, axis=0)
        hex_ids = np.frombuffer(ids.astype(">u8").tobytes().hex().encode(), np.uint8)
        padded[:, self._id_at : self._id_at + len(ID)] = hex_ids.reshape(-1, len(ID))
        if probability_ppm is not None:
            starts = np.arange(len(chosen)) * padded.shape[1] + self._probability_at[chosen]
            for place in reversed(range(len(PROBABILITY))):
                probability_ppm, digits = np.divmod(probability_ppm, 10)
                padded.reshape(-1)[starts + place] = digits + ord("0")
        return Values(padded, self._lengths[chosen])
