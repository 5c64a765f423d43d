"""The instance of a user's own optimiser."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from regretopt import limits
from regretopt.display import brief
from regretopt.errors import InputError
from regretopt.instance import Instance
from regretopt.io.instances import schema
from regretopt.io.instances.building import build_instance
from regretopt.model.terms import Variable
from regretopt.spaces.optimiser.oracle import Optimise, Oracle
from regretopt.spaces.optimiser.space import OptimiserModel


def optimiser_instance(function: Optimise, sections: Mapping[str, Any], gap: float) -> Instance:
    if not callable(function):
        raise InputError(f"optimise is a function from weights to an option's attributes, not {brief(function)}")
    limits.within("gap", gap, 0, 0.5)
    data = {"model": {}, **sections}
    spec = schema.validate(data)
    if not spec.criteria:
        raise InputError('optimise needs criteria, such as criteria={"time": {"prefer": "low"}}')
    limits.at_most(len(spec.criteria), limits.CRITERIA, "criteria")
    for name, criterion in spec.criteria.items():
        if criterion.order or criterion.value or criterion.prefer in ("any", "ideal"):
            raise InputError(
                f'criteria.{name}: an optimiser\'s criterion is a number that it returns, with prefer = "high" or "low"'
            )
    oracle = Oracle(function, {name: -1 if each.prefer == "low" else 1 for name, each in spec.criteria.items()}, gap)
    details = dict.fromkeys(name for option in oracle.attributes for name in option if name not in spec.criteria)
    variables = tuple(Variable(name, is_measured=True) for name in spec.criteria)
    model = OptimiserModel(variables, oracle=oracle, details=tuple(details))
    return build_instance(data, Path(), getattr(function, "__name__", "optimiser"), model)
