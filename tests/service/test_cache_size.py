"""The cache keeps to its limit, by what tracemalloc sees."""

import gc
import tracemalloc

import numpy as np
import pandas as pd

import regretopt
from regretopt.service.public.problem import PublicProblemView
from regretopt.service.storage import interviews as stored_interviews
from regretopt.service.storage.database import Storage


def shop(rows):
    table = pd.DataFrame(np.random.default_rng(0).random((rows, 3)), columns=["a", "b", "c"])
    return regretopt.load(table, criteria={name: {} for name in table})


def bytes_kept(action):
    tracemalloc.start()
    try:
        kept = action()  # noqa: F841
        gc.collect()
        return tracemalloc.get_traced_memory()[0]
    finally:
        tracemalloc.stop()


def test_the_cache_fills_up_to_its_limit_and_no_further(tmp_path, monkeypatch):
    monkeypatch.setattr(stored_interviews, "CACHE_BYTES", limit := 7e6)
    front = PublicProblemView(shop(5_000))
    regretopt.Interview(front.problem).ask()  # so that what all interviews share is not counted
    interviews = stored_interviews.StoredInterviews({"shop": front}, Storage(str(tmp_path / "a.db")))

    def visit():
        for _ in range(7):
            key = interviews.create("shop", regretopt.Interview(front.problem))
            interviews.update(key, lambda _, i: (i.tell("q1", 0), i.require("a <= 0.9")), lambda *_: None)

    assert 0.6 * limit < bytes_kept(visit) < 1.1 * limit


def test_a_narrowed_catalog_holds_no_copy_of_the_values():
    problem = shop(20_000)
    problem.point("1")  # builds the index of ids, which all interviews share

    def narrow():
        space = problem.space.without(["1"])
        assert len(space.filled(space.best(np.ones((1, 3))).points, 3)) == 3
        assert (space.raw.matrix == problem.space.raw.matrix[1:]).all()
        return space

    assert bytes_kept(narrow) < problem.space.raw.matrix.nbytes / 2
