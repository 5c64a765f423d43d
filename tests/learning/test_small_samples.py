from pathlib import Path

import pandas as pd

import regretopt

CHOICES = Path(__file__).parents[1] / "fixtures" / "twenty_simulated_customers.csv"


def test_a_few_faultless_customers_are_not_taken_for_noise():
    """Each answered four questions without error. With this seed a chain can drift to a weight of almost 0."""
    names = ["c0", "c1", "c2", "c3", "c4"]
    ends = pd.DataFrame({name: [0, 1] for name in names})
    problem = regretopt.load(ends, criteria={name: {"shape": "straight"} for name in names})
    fitted = regretopt.fit(pd.read_csv(CHOICES), problem=problem, seed=7).hierarchy
    assert fitted.error_rate < 0.15
    assert abs(fitted.mean).max() < 3
