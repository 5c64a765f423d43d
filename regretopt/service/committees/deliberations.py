"""Decisions are worked out aside from the requests, since one may take longer than a browser or a proxy waits."""

import threading
from collections import OrderedDict
from collections.abc import Callable
from concurrent.futures import CancelledError, Future, ThreadPoolExecutor
from dataclasses import dataclass

from regretopt.deadline import Deadline
from regretopt.service.committees.views import DecisionView
from regretopt.service.refusals import Refusal

PATIENCE_SECONDS, RETURN_SECONDS = 3.0, 10.0
THREADS, MOST_KEPT = 2, 50

Progress = dict[str, int]
"""The length of each seat's log. Logs only grow, so it tells whether a decision still stands."""


@dataclass
class _Deliberation:
    progress: Progress
    future: Future[DecisionView]
    awaited: Deadline
    """Until when somebody who was told to ask again is expected back."""

    def serves(self, progress: Progress) -> bool:
        """One that is awaited is not begun again for new answers, or a busy committee would never get a result."""
        if not self.future.done() or not self.awaited.expired:
            return progress.keys() == self.progress.keys()
        return progress == self.progress and self.future.exception() is None


class Deliberations:
    def __init__(self) -> None:
        self._threads, self._lock = ThreadPoolExecutor(THREADS, "decide"), threading.Lock()
        self._latest: OrderedDict[str, _Deliberation] = OrderedDict()

    def outcome(self, committee: str, progress: Progress, decide: Callable[[], DecisionView]) -> DecisionView:
        with self._lock:
            latest = self._latest.pop(committee, None)
            if latest is None or not latest.serves(progress):
                if latest:
                    latest.future.cancel()
                latest = _Deliberation(progress, self._threads.submit(decide), Deadline(0))
            self._latest[committee] = latest
            if len(self._latest) > MOST_KEPT:
                self._latest.popitem(last=False)[1].future.cancel()
        try:
            latest.future.exception(PATIENCE_SECONDS)
        except (TimeoutError, CancelledError):
            latest.awaited = Deadline(RETURN_SECONDS)
            raise Refusal(503, "the decision is still being worked out; ask again", "deciding", retry_after=1) from None
        latest.awaited = Deadline(0)
        return latest.future.result()
