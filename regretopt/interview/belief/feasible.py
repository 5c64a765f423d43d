"""The feasible set and the utility model that follow from a person's statements."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass

from regretopt.deadline import NEVER, Deadline
from regretopt.errors import InfeasibleError, InputError, OutOfTimeError
from regretopt.explain.plans import has_plans
from regretopt.interview.log.history import SetAside, Statement, interpret
from regretopt.interview.log.preferences import Wished
from regretopt.interview.log.requirements import Required
from regretopt.interview.settings import InterviewSettings
from regretopt.model.configurations import Model
from regretopt.model.rules.condition import Condition
from regretopt.model.terms import Constraint
from regretopt.problem import Problem
from regretopt.spaces.factory import no_option_error
from regretopt.spaces.mip.traced import TracedSpace, comparisons
from regretopt.spaces.mip.variable_bounds import dominance_bounds, widened_for_rules
from regretopt.spaces.mip.wishes import MOST_WISHES
from regretopt.spaces.scored import ScoredSpace


@dataclass(frozen=True, eq=False)
class FeasibleSet:
    """The options that some statements leave. It does not depend on weights, so several people can share one."""

    problem: Problem
    space: ScoredSpace
    statements: tuple[Statement, ...] = ()
    """Those that narrowed it."""
    requirements: tuple[Constraint, ...] = ()
    set_aside: tuple[SetAside, ...] = ()

    @classmethod
    def whole(cls, problem: Problem) -> FeasibleSet:
        return cls(problem, problem.space)

    def includes(self, other: FeasibleSet) -> bool:
        """Whether `other` has all of this set's statements, and so is a subset of it."""
        return all(statement in other.statements for statement in self.statements)

    def after(self, statements: Iterable[Statement], deadline: Deadline = NEVER) -> FeasibleSet:
        """Returns the feasible set under exactly these statements, by narrowing this one if they include its own."""
        wanted = [statement for statement in statements if statement.restricts]
        start = self if all(statement in wanted for statement in self.statements) else FeasibleSet.whole(self.problem)
        added = [statement for statement in wanted if statement not in start.statements]
        if not added:
            return start
        set_aside = list(start.set_aside)
        restrictions = interpret(added, lambda statement: statement.restriction(self.problem), set_aside)
        requirements = [rule for restriction in restrictions for rule in restriction.requirements]
        ruled_out = [option for restriction in restrictions for option in restriction.ruled_out]
        space = start.space
        if constraints := [*requirements, *(option for option in ruled_out if isinstance(option, Constraint))]:
            space = space.restricted(constraints, deadline)
        if ids := [option for option in ruled_out if isinstance(option, str)]:
            space = space.without(ids)
        return FeasibleSet(
            self.problem, space, (*start.statements, *added), (*start.requirements, *requirements), tuple(set_aside)
        )

    def picks_of_removed_parts(self, deadline: Deadline = NEVER) -> list[Statement]:
        """Lists the requirements that pick a part which no configuration has. A limit, such as a budget, is no pick."""
        model = self.problem.instance.options
        if not isinstance(model, Model) or has_plans(self.problem):
            return []

        def is_pick(rule: str) -> bool:
            if (condition := Condition.parse(rule)) and condition.operator == "==" and condition.value is not False:
                with suppress(InputError):
                    return bool(model.choice(condition.name))
            return False

        picks = [each for each in self.statements if isinstance(each, Required) and is_pick(each.rule)]
        with suppress(OutOfTimeError):
            if picks and self.space.is_empty(deadline):
                whole = FeasibleSet.whole(self.problem)
                return [pick for pick in picks if whole.after([pick], deadline).space.is_empty(deadline)]
        return []

    def reasons_against(self, option_id: str) -> list[str]:
        """Lists the requirements that an option breaks. It breaks none if only an answer ruled it out."""
        space = self.problem.space
        return [rule.name for rule in self.requirements if space.restricted([rule]).find(option_id) is None]

    def require_options(self, deadline: Deadline = NEVER) -> None:
        """Raises InfeasibleError, with the reason, if no option is left."""
        if not self.space.is_empty(deadline):
            return
        only_rules = len(self.requirements) + len(self.set_aside) == len(self.statements)
        if only_rules or self.problem.space.restricted(self.requirements, deadline).is_empty(deadline):
            raise no_option_error(self.problem.instance, self.requirements, deadline)
        raise InfeasibleError(
            "every option that is left was ruled out with 'none'", [r.name for r in self.requirements]
        )


@dataclass(frozen=True, eq=False)
class WidenedBounds:
    """The problem with the bounds of its unbounded variables widened to suit a person's requirements and wishes."""

    problem: Problem
    """With bounds that suit the statements."""
    statements: list[Required | Wished]
    set_aside: list[SetAside]
    """Those for which no bounds could be proven."""

    @classmethod
    def of(cls, problem: Problem, statements: Sequence[Statement], earlier: WidenedBounds | None) -> WidenedBounds:
        """Widens the bounds. If none can be proven under a statement, rejects it if new and otherwise suspends it."""
        ruling = [each for each in statements if isinstance(each, Required | Wished)]
        if earlier and earlier.statements == ruling:
            return earlier
        rules, set_aside = list[Constraint](), list[SetAside]()

        wishes = [each for each in ruling if isinstance(each, Wished)]

        def needs_ranges(statement: Statement) -> bool:
            assert isinstance(statement, Required | Wished)
            own = Required(rule=statement.rule, units=statement.units).restriction(problem).requirements
            is_one_too_many = statement in wishes[MOST_WISHES:]
            if not (is_one_too_many or comparisons(own) is None):
                return False
            if problem.untraced is None:
                cause = f"goes beyond {MOST_WISHES} wishes" if is_one_too_many else "is not linear"
                raise InputError(
                    f"{statement.rule!r} {cause}, which takes a big-M: the model's unbounded variables need bounds"
                )
            return True

        if isinstance(problem.space.raw, TracedSpace):
            # A rule that is not linear, or too many wishes, cannot be expressed on a traced front.
            added = [each for each in ruling if earlier and each not in earlier.statements]
            kept = [each for each in ruling if each not in added]
            if any([*map(needs_ranges, added), *interpret(kept, needs_ranges, set_aside)]):
                problem = problem.untraced or problem

        def admit(statement: Statement) -> None:
            assert isinstance(statement, Required | Wished)
            own = Required(rule=statement.rule, units=statement.units).restriction(problem).requirements
            widened_for_rules(problem.instance, [*rules, *own])
            rules.extend(own)

        for statement in ruling if dominance_bounds(problem.instance) else ():
            if earlier and statement not in earlier.statements:
                admit(statement)
            else:
                interpret([statement], admit, set_aside)
        return cls(problem.with_bounds_for(rules), ruling, set_aside)

    def holds(self, statement: Statement) -> bool:
        """Whether the statement is in force, and not suspended."""
        return all((each.kind, each.subject) != statement.key for each in self.set_aside)


def curved_criteria(problem: Problem, shape: str | None) -> tuple[str, ...]:
    """Lists the criteria whose value functions may be curved. `shape` applies to those that state no shape."""
    usual = shape or ("curved" if problem.scale.relative else "straight")
    return tuple(criterion.name for criterion in problem.scale.criteria if (criterion.shape or usual) == "curved")


@dataclass(frozen=True, eq=False)
class PersonalModel:
    """The problem with its criteria as one person has changed them, by wishes, favourites and satiation levels."""

    problem: Problem
    statements: list[Statement]
    """Those that changed it."""
    set_aside: list[SetAside]

    @classmethod
    def of(
        cls, base: Problem, settings: InterviewSettings, statements: Sequence[Statement], earlier: PersonalModel | None
    ) -> PersonalModel:
        reshaping = [statement for statement in statements if statement.reshapes]
        if earlier and earlier.statements == reshaping:
            return earlier
        scale, set_aside = base.scale.bending(settings.curved), list[SetAside]()

        def reshape(statement: Statement) -> None:
            nonlocal scale
            base.weights_on(reshaped := statement.reshaped(scale, base))  # the known lines must still be possible
            scale = reshaped

        interpret(reshaping, reshape, set_aside)
        return cls(base.on_scale(scale), reshaping, set_aside)
