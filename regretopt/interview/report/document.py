"""Puts the decision report together, and renders it as HTML that loads nothing else and runs no script."""

from __future__ import annotations

import os
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from datetime import date
from importlib.metadata import version
from pathlib import Path
from typing import Any

import jinja2

from regretopt.errors import InputError
from regretopt.explain import phrases
from regretopt.explain.comparison import Line, compare_options, itemised
from regretopt.explain.plans import has_plans
from regretopt.interview.log.answers import Preferred, Tied
from regretopt.interview.log.preferences import Assumed
from regretopt.interview.report.people import Person, Presentation
from regretopt.interview.report.rivals import Rival, close_rivals
from regretopt.interview.results.recommendation import Recommendation, Recommender
from regretopt.io.files import check_replaceable, write_text
from regretopt.model.catalog import Catalog
from regretopt.model.names import fold
from regretopt.model.options import Option
from regretopt.utility.value_functions import Diminishing, Ideal, Segmented, Straight, Taste, Uneven

OPENING = '<meta name="generator" content="regretopt decision report">'
"""Marks a file as a decision report, which a later one may overwrite."""
Certify = Callable[[], dict[str, Any]]
SHAPES = {
    Straight: "each unit is worth the same",
    Diminishing: "better is never worth less, and each further unit is worth the same or less",
    Segmented: "better is never worth less, and each unit between two stated breaks is worth the same",
    Uneven: "a better level is never worth less",
    Ideal: "value falls away from an ideal",
    Taste: "the levels may be liked in any order",
}


@dataclass(frozen=True)
class Report:
    """All that a decision report says."""

    title: str
    shown: Presentation
    option: Option
    people: Sequence[Person]
    max_regret: float
    summary: list[str]
    """The sentences that follow the bound on the first page."""
    rivals: list[Rival]
    certify: Certify
    """Returns the certificate, or raises InputError with the reason why there is none."""
    members: list[list[str]] = field(default_factory=list)
    """For a committee, the rows of a table of what the choice costs each member. The first is the heading."""
    has_answers: bool = True
    """Whether the reader may see what each person said."""

    def html(self) -> str:
        templates = jinja2.Environment(
            loader=jinja2.PackageLoader("regretopt.interview.report"),
            autoescape=True,
            trim_blocks=True,
            lstrip_blocks=True,
            undefined=jinja2.StrictUndefined,
        )
        templates.policies["json.dumps_kwargs"] = {"separators": (",", ":")}
        certificate, reason, problem = None, "", self.shown.problem
        try:
            certificate = self.certify()
        except InputError as error:
            reason = str(error)[0].upper() + str(error)[1:]
        return templates.get_template("report.html").render(
            report=self,
            bound=phrases.loss(problem, self.max_regret),
            is_relative=problem.scale.relative,
            thing="plan" if has_plans(problem) else "option",
            certificate=certificate,
            no_certificate=reason,
            today=date.today().isoformat(),
            version=version("regretopt"),
        )

    def save(self, path: str | os.PathLike[str]) -> None:
        check_replaceable(Path(path), OPENING)
        write_text(Path(path), self.html())

    @property
    def choice_rows(self) -> list[tuple[str, str, str]]:
        """The choice's criteria, and then its other attributes, parts or decisions, each with what it costs."""
        first, stated = self.people[0], self.shown.problem.scale.criteria
        names = list(first.titles)[: len(stated) if self.members else None]
        criteria = [(first.titles[name], first.text(name, first.choice[name]), "") for name in names]
        return criteria + [
            (line.label, "", _described(line, 0))
            if line.label_key
            else (line.label, _described(line, 0), phrases.line_price(line, 0) or "")
            for line in self._details([self.option], whole=True)
        ]

    def differing_parts(self, rival: Option) -> list[list[str]]:
        """Returns the label and both values of all else in which a rival differs from the choice."""

        def cell(line: Line, at: int) -> str:
            return ", ".join(filter(None, (_described(line, at), phrases.line_price(line, at))))

        lines = self._details([self.option, rival], whole=False)
        return [
            [line.label, cell(line, 0), cell(line, 1)]
            for line in lines
            if line.prices or cell(line, 0) != cell(line, 1)
        ]

    def _details(self, options: list[Option], whole: bool) -> list[Line]:
        problem, shown = self.shown.problem, list(map(self.shown.option, options))
        criteria = {fold(criterion.name) for criterion in problem.scale.criteria}
        lines = itemised(problem, shown, compare_options(problem, shown, whole))
        return [line for line in lines if line.parts or line.prices or fold(line.name) not in criteria]

    @property
    def is_restricted(self) -> bool:
        """Whether someone's must-have or answer rules options out."""
        return any(person.state.feasible.statements for person in self.people)

    @property
    def scope(self) -> str:
        """Says with which options the guarantee compares the choice."""
        instance = self.shown.problem.instance
        if isinstance(instance.options, Catalog):
            offer = f"the {len(self.shown.problem.space.rows):,} options on offer"
        else:
            offer = f"every {'plan' if has_plans(self.shown.problem) else 'configuration'} that the model allows"
        return offer + ", less those that a must-have or an answer ruled out" * self.is_restricted

    @property
    def shapes(self) -> dict[str, list[str]]:
        """The titles of the criteria, by what the guarantee assumes of the shape of their value."""
        found: dict[str, dict[str, None]] = {}
        for person in self.people:
            for function in person.state.problem.scale.functions:
                criterion, axis = function.criterion, function.axis
                if not (criterion.is_personal or axis.is_constant or axis.is_ignored):
                    words = SHAPES.get(type(function), "value follows a curve of its own kind")
                    if any(term.name.endswith("[in ratios]") for term in function.terms()):
                        words += ", or value goes by ratios, so that each halving is worth the same"
                    found.setdefault(words, {})[person.titles[criterion.name]] = None
        return {words: list(titles) for words, titles in found.items()}

    @property
    def has_stated_weights(self) -> bool:
        """Whether the problem, or something that a person assumed, limits the weights."""
        problem = self.shown.problem
        is_assumed = any(person.state.history.all(Assumed) for person in self.people)
        return is_assumed or bool(problem.instance.known) or any(each.weight for each in problem.scale.criteria)

    def condition_on_answers(self, person: Person) -> str:
        """Says what the guarantee assumes of one person's answers."""
        state, problem = person.state, person.state.problem
        if not state.belief.cuts:
            return "No answer is relied on."
        wrong, margin = state.belief.weights.mistakes, state.settings.margin
        text = (
            f"At most {wrong} of the answers {'is' if wrong == 1 else 'are'} wrong." if wrong else "No answer is wrong."
        )
        if margin and state.history.all(Preferred):
            text += (
                " A close call may go either way: an answer is wrong only if it puts an option ahead of one that is "
                f"better by more than {phrases.loss(problem, margin)}."
            )
        if state.history.all(Tied):
            text += f" Options called about equal differ by at most {phrases.loss(problem, state.settings.tie_margin)}."
        return text


def _described(line: Line, at: int) -> str:
    return phrases.line_value(line, at) + (f" ({line.details[at]})" if line.details and line.details[at] else "")


def interview_report(recommender: Recommender, best: Recommendation, shown: Presentation, certify: Certify) -> Report:
    """Builds the report on one person's recommendation."""
    problem = recommender.state.problem
    person = Person(recommender.state, problem.raw_values(best.option.id), shown)
    summary = []
    if best.max_regret_money:
        summary.append(f"In money, that is at most {phrases.money(shown.problem, best.max_regret_money)}.")
    if best.witness:
        summary.append(
            f"The real shortfall is probably less: an estimated {phrases.loss(problem, best.probable_loss)} or less "
            "for nine in ten people who answer like this."
        )
    if best.cut_short:
        summary.append("The search was not complete, so the bound may be loose and a better option may exist.")
    rivals = close_rivals(recommender, person)
    return Report(problem.name, shown, best.option, [person], best.max_regret, summary, rivals, certify)
