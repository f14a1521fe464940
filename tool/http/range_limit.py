"""Finds out how many ranges to read from one host at once, by trying more while that is faster."""

import time
from collections import deque
from dataclasses import dataclass

FIRST_CONNECTIONS = 12
MAX_CONNECTIONS = 20
MIN_GAIN = 1.25  # more connections are kept only if they are this much faster
ROUNDS_FOR_A_TRIAL = 2  # in their first round, connections are still opening and speeding up
FIRST_REST = 10.0  # seconds after a trial that gained nothing; it doubles each time
MIN_DURATIONS = 3


@dataclass
class RangeMemory:
    """What all the downloads of a job have set aside for ranges that arrive before their turn."""

    size: int = 0
    downloads: int = 0


class RangeLimit:
    """The rate is measured in rounds. A round lasts until `limit` ranges have arrived."""

    def __init__(self, memory: RangeMemory) -> None:
        self.memory = memory
        self.limit = 0  # while it is 0, each blob is read as one stream
        self.active = 0
        self.serves_ranges = False  # until one has arrived
        self.received = 0  # bytes of large blobs, whether in ranges or not
        self._ceiling = MAX_CONNECTIONS
        self._downloads = 0
        self._durations: deque[float] = deque(maxlen=MAX_CONNECTIONS)
        self._proven = 0  # the highest limit that was a gain
        self._proven_rate = self._unsplit_rate = 0.0
        self._rest, self._rest_until = FIRST_REST, 0.0
        self._poor_rounds = self._round_ranges = self._round_received = 0
        self._round_began = self._idle_since = 0.0

    @property
    def usual_seconds(self) -> float:
        """How long a range takes: the median of the latest, or infinity if too few have come."""
        durations = sorted(self._durations)
        return durations[len(durations) // 2] if len(durations) >= MIN_DURATIONS else float("inf")

    def try_ranges(self, unsplit_rate: float, connections: int) -> None:
        """Begins a trial on at most so many connections, unless one has failed lately."""
        first = min(FIRST_CONNECTIONS, self._ceiling, connections)
        if not self.limit and first > 1 and time.monotonic() >= self._rest_until:
            self.limit = first
            self._proven_rate = self._unsplit_rate = unsplit_rate
            self._durations.clear()
            self._begin_round()

    def join(self) -> None:
        """A download begins to read ranges."""
        if not self._downloads:  # the time in which none did is not part of the round
            self._round_began += time.monotonic() - self._idle_since
        self._downloads += 1
        self.memory.downloads += 1

    def leave(self) -> None:
        self._downloads -= 1
        self.memory.downloads -= 1
        self._idle_since = time.monotonic()

    def arrived(self, seconds: float) -> None:
        self.serves_ranges = True
        self._durations.append(seconds)
        self._round_ranges += 1
        if 0 < self.limit <= self._round_ranges:
            received = self.received - self._round_received
            self._judge(received / (time.monotonic() - self._round_began))
            self._begin_round()

    def throttled(self) -> None:
        """The host answered 429. It gets one connection fewer for the rest of the job."""
        if self.limit:
            self._ceiling = self.limit = self.limit - 1 if self.limit > 2 else 0
            self._proven = min(self._proven, self.limit)

    def failed(self, lasting: bool) -> None:
        """A range could not be read. Blobs are read whole for a while, or from now on."""
        if lasting:
            self._ceiling = 0
        if self.limit:
            self._fall_back(0)

    def _judge(self, rate: float) -> None:
        on_trial = self.limit > self._proven
        if rate >= MIN_GAIN * (self._proven_rate if on_trial else self._unsplit_rate):
            self._proven, self._proven_rate, self._poor_rounds = self.limit, rate, 0
            if time.monotonic() >= self._rest_until:
                self.limit = min(2 * self.limit, self._ceiling)
        else:
            self._poor_rounds += 1
            if self._poor_rounds >= ROUNDS_FOR_A_TRIAL:
                self._fall_back(self._proven if on_trial else 0)

    def _fall_back(self, limit: int) -> None:
        self.limit = self._proven = limit
        self._poor_rounds = 0
        self._rest_until, self._rest = time.monotonic() + self._rest, 2 * self._rest

    def _begin_round(self) -> None:
        self._round_began = self._idle_since = time.monotonic()
        self._round_ranges, self._round_received = 0, self.received
