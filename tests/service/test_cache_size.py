import tracemalloc

import numpy as np
import pandas as pd

import regretopt
from regretopt.service.stored_interviews import _bytes_held


def test_the_cache_counts_an_interviews_particles():
    rng = np.random.default_rng(0)
    table = pd.DataFrame({"price": rng.random(300), "brand": [f"b{at % 100}" for at in range(300)]})
    problem = regretopt.load(table, criteria={"price": {"prefer": "low"}, "brand": {"prefer": "any"}})
    regretopt.Interview(problem).ask()  # so that what all interviews share is not counted
    tracemalloc.start()
    interview = regretopt.Interview(problem, time_budget=None)
    interview.tell(interview.ask(), 0)
    interview.ask()
    held = tracemalloc.get_traced_memory()[0]
    tracemalloc.stop()
    assert 0.5 < held / _bytes_held(problem) < 2
