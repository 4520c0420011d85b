"""A checkpoint store that tests can look into and make fail."""


class MemoryStore:
    name = "memory"

    def __init__(self, other: "MemoryStore | None" = None) -> None:
        """`other` is the monitor's checkpoint under an earlier meaning."""
        self._other = other
        self.parts: dict[str, bytes] = {}
        self.full = False
        self.last_written_bytes = 0

    @property
    def held_bytes(self) -> int:
        return sum(map(len, self.parts.values()))

    def read(self, part):
        return self.parts.get(part)

    def latest_other(self):
        return self._other if self._other and self._other.parts and not self.parts else None

    def close(self):
        pass

    def commit(self, parts, obsolete):
        written = {name: bytes(data) for name, data in parts}
        if self.full:
            raise OSError("the disk is full")
        self.parts |= written
        self.last_written_bytes = sum(map(len, written.values()))
        for name in obsolete:
            del self.parts[name]
