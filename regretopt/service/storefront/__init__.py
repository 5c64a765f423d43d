"""A problem as customers may know it. Interviews run on this, so no message can name what is private."""

from dataclasses import replace
from typing import Any, cast

from regretopt.model.catalog import Catalog
from regretopt.model.configurations import tidy
from regretopt.model.options import Option
from regretopt.problem import Problem
from regretopt.service.storefront.catalogs import public_catalog_problem
from regretopt.service.storefront.criteria import ComputedCriterion
from regretopt.service.storefront.models import PublicModel, public_model_problem

Json = dict[str, Any]


class Storefront:
    def __init__(self, whole: Problem) -> None:
        is_catalog = isinstance(whole.instance.options, Catalog)
        self.problem = problem = public_catalog_problem(whole) if is_catalog else public_model_problem(whole)
        self._computed = [criterion for criterion in problem.scale.criteria if isinstance(criterion, ComputedCriterion)]
        plain = tuple(c.as_column() if isinstance(c, ComputedCriterion) else c for c in problem.scale.criteria)
        self.displayed = replace(problem, scale=replace(problem.scale, criteria=plain))
        """For laying options out: every criterion is a plain column."""
        options = problem.instance.options
        self._names = options.columns if isinstance(options, Catalog) else cast(PublicModel, options).public

    def option(self, option: Option) -> Option:
        """A stored question holds what was public then, and a model's solver sets its hidden parts too."""
        attributes = {name: value for name, value in option.attributes.items() if name in self._names}
        model = self.problem.instance.options
        if not isinstance(model, PublicModel):
            return Option(option.id, attributes)
        lacking = [criterion.column for criterion in self._computed if criterion.column not in attributes]
        if lacking and (state := model.state_of(option.id)) is not None:
            evaluator = model.evaluator(state[None])
            attributes |= {name: tidy(evaluator.value(model.properties[name])[0]) for name in lacking}
        return Option(model.public_id(option), attributes)

    def event(self, stored: Json) -> Json:
        """A stored event, with each expression of a criterion replaced by that criterion's column."""
        if "rule" in stored:
            rule = stored["rule"]
            for criterion in self._computed:
                rule = rule.replace(f"({criterion.value})", criterion.expression)
            return stored | {"rule": rule}
        if stored["event"] == "asked":
            return stored | {"options": [self._with_computed(shown) for shown in stored["options"]]}
        return stored

    def _with_computed(self, shown: Json) -> Json:
        values = shown.get("values", {})
        computed = {c.column: tidy(values[c.name]) for c in self._computed if isinstance(values.get(c.name), float)}
        return shown | {"attributes": computed | shown["attributes"]}

    def exported(self, record: Json) -> Json:
        """A record with the ids that customers know."""

        def public(shown: Json) -> Json:
            return shown | {"id": self.option(Option(shown["id"], shown["attributes"])).id}

        events = [e | {"options": list(map(public, e["options"]))} if "options" in e else e for e in record["events"]]
        return record | {"events": events}
