"""A workspace's newest frames, which all of its subscribers share."""

from bisect import bisect_right
from operator import attrgetter

from patchdiff_hub.protocol.events import Frame
from patchdiff_hub.storage.events import PAGE_FRAMES, Head

# Some seconds of a busy workspace. A subscriber that is further behind reads from the table.
RECENT_BYTES = 512 * 1024


class Feed:
    """Holds every kept frame after `_base`, up to `head.seq`."""

    def __init__(self, head: Head) -> None:
        self.skip_to(head)

    def skip_to(self, head: Head) -> None:
        self.head = head
        self._base = head.seq
        self._recent: list[Frame] = []
        self._bytes = 0

    def extend(self, frames: list[Frame]) -> None:
        self.head = Head(self.head.id, self.head.name, frames[-1].seq)
        self._recent += frames
        self._bytes += sum(len(frame.encoded) for frame in frames)
        dropped = 0
        while self._bytes > RECENT_BYTES:
            self._base = self._recent[dropped].seq
            self._bytes -= len(self._recent[dropped].encoded)
            dropped += 1
        del self._recent[:dropped]

    def after(self, seq: int) -> list[Frame]:
        """The frames that follow `seq`, or none if they are not held here."""
        if seq < self._base:
            return []
        start = bisect_right(self._recent, seq, key=attrgetter("seq"))
        return self._recent[start : start + PAGE_FRAMES]
