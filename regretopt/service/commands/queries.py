"""The commands that only read an interview: recommendations, explanations, searches and exports."""

from typing import Annotated, Any, Literal

from pydantic import Field

from regretopt.deadline import TimeBudget
from regretopt.errors import InputError
from regretopt.explain.phrases import levels_in_order
from regretopt.interview.export import choices_csv
from regretopt.interview.log.history import Statement
from regretopt.interview.log.requirements import Required, superseded
from regretopt.model.catalog import Catalog
from regretopt.model.names import fold, resolve
from regretopt.model.rules.binding import value_rule
from regretopt.service.commands.base import (
    MOST_OPTIONS,
    Command,
    Offset,
    OptionId,
    PageSize,
    SearchText,
    Text,
    Value,
    required_unit,
)
from regretopt.service.public.problem import inner_id
from regretopt.service.responses import (
    ExplanationView,
    Match,
    Matches,
    OptionView,
    RankingView,
    RecommendationView,
    StatementView,
    View,
    statement_views,
)
from regretopt.service.storage.interviews import StoredInterview

ShortlistSize = Annotated[int, Field(ge=1, le=MOST_OPTIONS)]


class Recommend(Command[RecommendationView]):
    """Returns the recommendation, with a shortlist of `k` options."""

    metric = "shortlist"
    k: ShortlistSize = 1

    def result(self, stored: StoredInterview) -> RecommendationView:
        return RecommendationView.of(stored.public, stored.interview, stored.interview.recommend(self.k))


class Complete(Command[RecommendationView]):
    """Returns the least-regret option with these values. If there is none, the error has the `conflict`."""

    metric = "complete"
    values: Annotated[dict[Text, Value], Field(max_length=200)]

    def result(self, stored: StoredInterview) -> RecommendationView:
        units = {name: required_unit(stored.public, name) for name in self.values}
        rules = (value_rule(name, "==", value, units[name]) for name, value in self.values.items())
        choice = " and ".join(rules) if any(units.values()) else self.values
        return RecommendationView.of(stored.public, stored.interview, stored.interview.complete(choice))


class Explain(Command[ExplanationView]):
    """Explains why the recommendation beats a rival, by default the likeliest other option."""

    metric = "explain"
    rival: OptionId | None = None

    def result(self, stored: StoredInterview) -> ExplanationView:
        public, interview = stored.public, stored.interview
        rival = None if self.rival is None else inner_id(public, interview, self.rival)
        return ExplanationView.of(public, interview, interview.explain(rival))


class Rank(Command[RankingView]):
    """Returns the best options, with the recommendation first."""

    metric = "rank"
    size: PageSize = 10

    def result(self, stored: StoredInterview) -> RankingView:
        return RankingView.of(stored.public, stored.interview.ranking(self.size))


class Search(Command[Matches]):
    """Returns a page of a catalog's options that show every word of `q`, with matches in the title first."""

    metric = "search"
    q: SearchText = ""
    size: PageSize = 10
    offset: Offset = 0
    excluded: bool = False
    """Whether to include options that the person's requirements or answers have ruled out."""

    def result(self, stored: StoredInterview) -> Matches:
        public, catalog = stored.public, stored.public.problem.instance.options
        if not isinstance(catalog, Catalog):
            raise InputError("configurations have no titles to search; ask for a completion")
        feasible = set(stored.interview._state.feasible.space.rows.tolist())
        rows = [row for row in public.search.matches(self.q, feasible) if self.excluded or row in feasible]
        page = rows[self.offset : self.offset + self.size]
        matches = [Match(option=OptionView.of(public, catalog.option(row)), on_offer=row in feasible) for row in page]
        return Matches(total=len(rows), matches=matches)


class ListStatements(Command[list[StatementView]]):
    """Returns everything that the person has said and not taken back, oldest first."""

    metric = "statements"

    def result(self, stored: StoredInterview) -> list[StatementView]:
        return statement_views(stored.public, stored.interview)


class ListPossibleValues(Command[dict[str, list[Any]]]):
    """Returns, by attribute, the values that some feasible option has."""

    metric = "possible"

    def result(self, stored: StoredInterview) -> dict[str, list[Any]]:
        return stored.interview.possible_values(stored.public.listed_attributes)


class BlockedLevel(View):
    value: Any
    reason: Literal["requirement", "requirements", "answer"]
    """One requirement forbids it, several do together, or every option with it was ruled out with "none"."""
    rule: str | None = None
    """That one requirement."""


class ListBlockedLevels(Command[list[BlockedLevel]]):
    """Returns the levels of `name` that cannot be required, in place of any level required now, with the reason."""

    metric = "possible"
    name: Text
    at_least: bool = False
    """Whether a better level of an ordered criterion would do too."""

    def result(self, stored: StoredInterview) -> list[BlockedLevel]:
        state, name = stored.interview._state, resolve("name", self.name, stored.public.listed_attributes)
        replaced = superseded(value_rule(name, "==", ""), stored.interview.requirements)
        answers = [each for each in state.feasible.statements if not isinstance(each, Required)]
        rules = [each for each in state.feasible.statements if isinstance(each, Required) and each.rule not in replaced]
        order = list(map(fold, levels_in_order(state.base, name))) if self.at_least else []

        with TimeBudget(state.settings.time_budget).stage() as deadline:

            def reachable(*statements: Statement) -> set[str]:
                space = state.feasible.after(statements, deadline).space
                left = set(map(fold, state.base.values_in(space, name, deadline)))
                return left.union(*(order[:at] for at, level in enumerate(order) if level in left))

            left = reachable(*answers, *rules)
            blocked = [
                each for each in state.base.values_in(state.base.space, name, deadline) if fold(each) not in left
            ]
            if not blocked:
                return []
            unanswered, alone = reachable(*rules), {each.rule: reachable(each) for each in rules}

        def explained(level: Any) -> BlockedLevel:
            if fold(level) in unanswered:
                return BlockedLevel(value=level, reason="answer")
            rule = next((rule for rule, levels in alone.items() if fold(level) not in levels), None)
            return BlockedLevel(value=level, reason="requirement" if rule else "requirements", rule=rule)

        return list(map(explained, blocked))


class ExportChoices(Command[str]):
    """Returns the answers as CSV text."""

    metric = "export"

    def result(self, stored: StoredInterview) -> str:
        return choices_csv([stored.public.exported(stored.interview.to_dict())], stored.interview.problem)


class WriteReport(Command[str]):
    """Returns the decision report, as an HTML file to download. Like every reply, it holds only what is public."""

    metric = "report"

    def result(self, stored: StoredInterview) -> str:
        return stored.interview._report(stored.public.presentation).html()
