"""Time limits: deadlines, the time budget of an interview's step, and each stage's share of the time."""

import math
import signal
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager


class Share:
    """The fraction of the remaining time that each stage of the work may use.

    The fractions do not sum to one. Each applies to what is left when its stage begins, and a stage that ends early
    leaves its time to the later ones.
    """

    # Updating an interview after a statement
    FEASIBLE_SET = 0.4
    POOL = 0.4
    PRIOR_SAMPLE = 0.3
    FEWEST_MISTAKES = 0.25
    SMALLEST_CONFLICT = 0.5
    POSTERIOR = 0.4

    # Choosing and bounding the recommendation
    SCOUTING = 0.3
    BEST_FOR_MEAN_WEIGHTS = 0.8  # of the scouting
    REGRET_BOUND = 0.4
    EFFICIENT_OPTION = 0.4
    TIGHTER_BOUND = 0.8
    NEEDLESS_PARTS = 0.4
    SHORTLIST = 0.3
    SHORTLIST_BOUND = 0.5
    SHORTLIST_PARTS = 0.5
    WEIGHT_RANGES = 0.5

    # Choosing a question
    QUESTION = 0.6
    REGRET_QUESTION = 0.8  # of the question
    OPENER_LEVELS = 0.3

    # The likeliest build
    PREFERENCE = 0.5  # for each wish or favourite

    # A committee's decision
    JOINT_FEASIBLE_SET = 0.2
    CONFLICT_TEST = 0.1
    COMMITTEE_START = 0.3
    COMMITTEE_POOL = 0.3  # of the start
    COMMITTEE_TARGET = 0.5  # of a member's question
    COMMITTEE_SEARCH = 0.9
    QUICK_BOUNDS = 0.6  # of the search
    COMMITTEE_MASTER = 0.5
    MEMBER_BOUNDS = 0.5  # divided among the members

    # Building a space
    COMPILATION = 0.3
    VARIABLE_BOUNDS = 0.5  # divided among the variables

    # Solving for a set
    HEURISTIC_SET = 0.7
    EFFICIENT_SET = 0.5
    SCENARIO_OPTIMA = 0.3
    FIRST_GUESS = 0.7
    PAIRWISE_BOUND = 0.2

    # The adversary that covers the options with boxes
    KNOWN_RIVALS = 0.3
    BOX_COVER = 0.9
    REUSED_BOUND = 0.2  # of the cover, as are the next two
    CUT_SELECTION = 0.5
    NEW_RIVAL = 0.2


class Deadline:
    """The moment at which a search must stop. Ctrl-C can bring it forward. Without `seconds` it never comes."""

    def __init__(self, seconds: float | None = None) -> None:
        self._end = math.inf if seconds is None else time.perf_counter() + seconds
        self._interrupted = [False]  # shared with its shares; unlike an Event, it can be sent to a worker
        self._parent: Deadline | None = None
        self.ran_out = False
        """Whether some work found that it, or one of its shares, had no time left."""

    @property
    def interrupted(self) -> bool:
        return self._interrupted[0]

    @property
    def remaining(self) -> float:
        return 0.0 if self.interrupted else max(self._end - time.perf_counter(), 0.0)

    @property
    def expired(self) -> bool:
        """Whether no time is left. If so, this sets `ran_out` here and on the deadlines that this is a share of."""
        if self.remaining > 0:
            return False
        deadline: Deadline | None = self
        while deadline is not None and deadline is not NEVER:
            deadline.ran_out, deadline = True, deadline._parent
        return True

    def share(self, fraction: float) -> "Deadline":
        """Returns an earlier deadline at this fraction of the remaining time. `Share` lists the fractions."""
        return self.within(self.remaining * fraction)

    def within(self, seconds: float) -> "Deadline":
        """Returns a deadline after these seconds, or at this one's time if that is sooner."""
        share = Deadline(min(seconds, self.remaining))
        share._interrupted, share._parent = self._interrupted, self
        return share

    @contextmanager
    def catching_interrupt(self) -> Iterator[None]:
        """Makes the first Ctrl-C end the search with its best answer. The second raises as usual."""
        in_main_thread = threading.current_thread() is threading.main_thread()
        if not in_main_thread or signal.getsignal(signal.SIGINT) is not signal.default_int_handler:
            yield
            return

        def stop(*_: object) -> None:
            self._interrupted[0] = True
            signal.signal(signal.SIGINT, signal.default_int_handler)

        signal.signal(signal.SIGINT, stop)
        try:
            yield
        finally:
            signal.signal(signal.SIGINT, signal.default_int_handler)


NEVER = Deadline()


class TimeBudget:
    """The seconds that the stages of one step of an interview share. Time between stages is not counted."""

    def __init__(self, seconds: float | None) -> None:
        self._seconds = self._left = seconds
        self._running: Deadline | None = None
        self.cut_short = False
        """Whether some stage used up its share."""

    def renew(self) -> None:
        """Restores the full budget, for a further request such as a shortlist."""
        self._left = self._seconds

    @contextmanager
    def overtime(self, seconds: float) -> Iterator[Deadline]:
        """Gives the stages inside these seconds, whatever is left of the budget."""
        outer, left = self._running, self._left
        self._running, self.cut_short = Deadline(seconds), True
        try:
            yield self._running
        finally:
            self._running, self._left = outer, left

    @contextmanager
    def stage(self, fraction: float = 1.0) -> Iterator[Deadline]:
        """Runs a stage with a deadline at this fraction of the remaining budget. Stages may nest."""
        outer = self._running
        self._running = whole = outer or Deadline(self._left)
        deadline = whole.share(fraction)
        try:
            yield deadline
        finally:
            self._running = outer
            self._left = None if self._seconds is None else whole.remaining
            self.cut_short |= deadline.expired
