"""Faults that the randomised check found, each as a small case that does not depend on its generators."""

import pytest

import regretopt


@pytest.mark.parametrize("space", ["compiled", "mip"])
def test_a_limit_in_a_small_unit_is_exact(space):
    parts = {"a": {"leak": 1.006e-4}, "b": {"leak": 1.007e-4}, "c": {"leak": 1.009e-4}}
    instance = {"attributes": {"seal": parts}, "rules": ["leak <= 1.007e-4"], "criteria": {"leak": {}}}
    assert regretopt.solve(regretopt.load(instance, space=space)).options[0].attributes["seal"] == "b"
