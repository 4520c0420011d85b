"""A checkpoint store that tests can look into and make fail."""


class MemoryStore:
    name = "memory"

    def __init__(self) -> None:
        self.parts: dict[str, bytes] = {}
        self.full = False
        self.last_written_bytes = 0

    @property
    def held_bytes(self) -> int:
        return sum(map(len, self.parts.values()))

    def read(self, part):
        return self.parts.get(part)

    def commit(self, parts, obsolete):
        written = {name: bytes(data) for name, data in parts}
        if self.full:
            raise OSError("the disk is full")
        self.parts |= written
        self.last_written_bytes = sum(map(len, written.values()))
        for name in obsolete:
            del self.parts[name]
