"""The order in which an agent made its calls, which delays hide from a state.

A delayed write is carried out on each new copy of the state, and once more when it commits, which
may be after later reads.
"""

from datetime import datetime
from itertools import count

from asof.environments import Call


class CallOrder:
    """Numbers one run's calls from 1. A copy of a state gets one that is made from the state's."""

    def __init__(self, original: "CallOrder | None" = None) -> None:
        self._numbers: count[int] = original._numbers if original else count(1)
        self._pending: list[tuple[int, Call, datetime]] = original._pending if original else []
        # The pending writes that this state has yet to carry out.
        self._awaited = list(self._pending) if original else self._pending

    def recall(self, call: Call, now: datetime) -> int | None:
        """The number of a write that is being carried out again, or None for a new call."""
        for place, (number, earlier, made_at) in enumerate(self._awaited):
            if (earlier, made_at) == (call, now):
                # Writes commit in order, so those that it has passed have failed.
                del self._awaited[: place + 1]
                return number
        return None

    def add(self, call: Call, now: datetime) -> int:
        """Numbers a new call that was not refused."""
        number = next(self._numbers)
        if self._awaited is not self._pending:
            self._pending.append((number, call, now))
        return number
