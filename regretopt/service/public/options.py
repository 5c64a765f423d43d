"""Builds the public version of a catalog or a model, without its private rows, columns, parts and rules."""

import hashlib
import re
from collections.abc import Collection, Iterable
from dataclasses import dataclass, fields, replace
from functools import cached_property
from typing import Any
from urllib.parse import quote

import numpy as np

from regretopt.arrays import Bools, Floats, Ints
from regretopt.instance import Display, Instance
from regretopt.io.tables.column import TableColumn
from regretopt.model.catalog import Catalog, CatalogColumn, ColumnNumbers
from regretopt.model.configurations import READABLE_ID_VARIABLES, Model
from regretopt.model.names import Names, fold, label, resolve
from regretopt.model.options import Option
from regretopt.model.rows import Rows
from regretopt.model.rules import syntax
from regretopt.model.terms import Constraint, Linear, Variable, variables_in
from regretopt.problem import Problem
from regretopt.utility.criteria import Criterion

GONE = "gone"
"""The public id of a row that has no id of its own and is now hidden."""
UNNAMED_RULE = "what the shop offers"
"""The name of every private rule. The page recognises it by this text."""
RULE_WITH_LOCATION = re.compile(r".*? line \d+: (.*)", re.DOTALL)
READS_ATTRIBUTE = re.compile(r'[\w"]\.[^\W\d]|\b(sum|avg|len)\s*\(')


@dataclass(frozen=True)
class ComputedCriterion(Criterion):
    """A criterion whose expression is private, and which reads a precomputed public column instead.

    It keeps the expression in `value` only so that saved scales, and with them priors and interviews, still match.
    """

    column: str = ""
    measure: str = ""
    """The unit of its values, as in the whole problem."""

    @property
    def sources(self) -> list[str]:
        return [self.column]

    @property
    def expression(self) -> str:
        return syntax.written_name(self.column)

    def quantity(self, names: Names) -> Linear:
        return names.number(self.column)

    def as_column(self) -> Criterion:
        return replace(Criterion(**_criterion_fields(self)), name=self.column, label=self.title, value=None)


class PublicProblem(Problem):
    @cached_property
    def criterion_units(self) -> dict[str, str]:
        """The same units as in the whole problem, so that each can read the other's records."""
        return super().criterion_units | {
            c.name: c.measure for c in self.scale.criteria if isinstance(c, ComputedCriterion)
        }


def public_criteria(whole: Problem, names: Iterable[str]) -> tuple[Criterion, ...]:
    """Gives each computed criterion a new column, whose name is not in `names` so that no stored rule changes."""
    taken = set(map(fold, names))

    def computed(criterion: Criterion) -> ComputedCriterion:
        column = criterion.name
        while fold(column) in taken:
            column += "_value"
        taken.add(fold(column))
        return ComputedCriterion(
            **_criterion_fields(criterion), column=column, measure=whole.criterion_units[criterion.name]
        )

    return tuple(criterion if criterion.value is None else computed(criterion) for criterion in whole.scale.criteria)


def _criterion_fields(criterion: Criterion) -> dict[str, Any]:
    return {field.name: getattr(criterion, field.name) for field in fields(Criterion)}


@dataclass(frozen=True, eq=False)
class _PublicColumn(TableColumn):
    already_read: ColumnNumbers | None = None
    """The numbers as read from the whole table, since fewer rows might suggest another unit or decimal mark."""

    @cached_property
    def quantities(self) -> ColumnNumbers:
        return self.already_read or super().quantities

    def where(self, rows: Bools) -> str:
        return f"column {self.name}"


@dataclass(frozen=True, eq=False)
class PublicCatalog(Catalog):
    """A catalog's public rows and columns. Its `ids` are the whole table's, and customers get `public_ids`."""

    @cached_property
    def public_ids(self) -> list[str]:
        """The ids for customers. Rows without an id are renumbered, since a gap would reveal a hidden row."""
        return [str(row + 1) for row in range(len(self))] if self.ids_are_positions else self.ids

    def public_id(self, option: Option) -> str:
        """Returns an option's id for customers. An option of an earlier question may be in a row that is now hidden."""
        if (row := self.row_of(option.id)) is not None:
            return self.public_ids[row]
        return GONE if self.ids_are_positions else option.id

    def inner_id(self, public_id: str) -> str | None:
        return self._inner_ids.get(public_id)

    @cached_property
    def _inner_ids(self) -> dict[str, str]:
        return dict(zip(self.public_ids, self.ids, strict=True))


def public_catalog_problem(whole: Problem) -> Problem:
    """Builds a problem from the rows that satisfy the owner's rules and the columns that the instance shows."""
    instance, catalog = whole.instance, whole.instance.options
    assert isinstance(catalog, Catalog)
    rows, criteria = whole.space.rows, public_criteria(whole, catalog.columns)
    named = _named_columns(instance, catalog)
    columns = {name: _excerpt(column, rows) for name, column in catalog.columns.items() if name in named}
    computed = {
        c.column: _computed_column(c.column, catalog.evaluator(rows).value(instance.numbers[c.name]), c.unit)
        for c in criteria
        if isinstance(c, ComputedCriterion)
    }
    public = PublicCatalog(
        columns | computed,
        [catalog.ids[row] for row in rows.tolist()],
        measured=catalog.measured | set(computed),
        ids_are_positions=catalog.ids_are_positions,
    )
    return PublicProblem.of(replace(instance, options=public, rules=(), criteria=criteria))


def _named_columns(instance: Instance, catalog: Catalog) -> set[str]:
    """Returns the columns that are public: the criteria, what is displayed, and the ids."""
    display = instance.display
    named = {catalog.column(criterion.name).name for criterion in instance.criteria if criterion.value is None}
    named.update(display.show, filter(None, (display.title, display.image, display.link)))
    like_ids = [
        name
        for name, column in catalog.columns.items()
        if not catalog.ids_are_positions and all(column.text(row) == own for row, own in enumerate(catalog.ids))
    ]
    # Of two columns that hold the ids, one may be private.
    return named.union(like_ids) if len(like_ids) == 1 else named


def _excerpt(column: CatalogColumn, rows: Ints) -> CatalogColumn:
    """Returns some rows of a column. Cells are renumbered, since their order would reveal what hidden rows hold."""
    used = list(dict.fromkeys(column.codes[rows].tolist()))
    renumbered = np.zeros(len(column.cells), np.int32)
    renumbered[used] = np.arange(len(used))
    excerpt = replace(
        _PublicColumn(**{field.name: getattr(column, field.name) for field in fields(TableColumn) if field.init}),
        cells=[column.cells[at] for at in used],
        codes=renumbered[column.codes[rows]],
        lines=np.zeros(len(rows), int),
        source="",
        borrowed=None if column.borrowed is None else column.borrowed[rows],
    )
    read = column.readable_quantities
    if read.fault or np.isnan(read.values[column.codes[rows]][~excerpt.missing]).any():
        return excerpt  # it reports its own error, since the whole table's might quote a hidden cell
    is_mixed = read.is_mixed and (excerpt.has_mixed_units or excerpt.number_unit != read.unit)
    return replace(excerpt, already_read=replace(read, values=read.values[used], is_mixed=is_mixed))


def _computed_column(name: str, values: Floats, unit: str | None) -> CatalogColumn:
    cells, codes = np.unique(values, return_inverse=True)
    read = ColumnNumbers(cells, unit or "")
    return _PublicColumn(name, cells.tolist(), codes, np.zeros(len(values), int), "", already_read=read)


@dataclass(frozen=True, eq=False)
class PublicModel(Model):
    """A model in which rules can name only the `public` parts and properties."""

    public: frozenset[str] = frozenset()
    private: frozenset[str] = frozenset()

    @cached_property
    def _named(self) -> dict[str, Variable | Linear]:
        return {name: found for name, found in super()._named.items() if name in self.public}

    @cached_property
    def visible(self) -> list[Variable]:
        return [variable for variable in self.variables if variable.name in self.public]

    @cached_property
    def visible_model(self) -> Model:
        """A model of the visible variables alone, whose option ids are the public ones."""
        return Model(tuple(self.visible))

    def public_id(self, option: Option) -> str:
        """Returns an id made of the visible parts only. The inner id spells out hidden and removed parts too."""
        if len(self.visible) == len(self.variables) and option.attributes.keys() <= self.public | self.private:
            return option.id
        if (state := self.state_of(option.id)) is not None:
            return self.visible_model.option(state[[self.position[variable] for variable in self.visible]]).id
        parts = [(v.name, label(option.attributes[v.name])) for v in self.visible if v.name in option.attributes]
        text = ",".join("=".join(re.sub("[%,=]", lambda mark: quote(mark[0]), word) for word in p) for p in parts)
        return text if len(parts) <= READABLE_ID_VARIABLES else "h" + hashlib.sha256(text.encode()).hexdigest()[:32]


def public_model_problem(whole: Problem) -> Problem:
    """Builds a model's public problem. It shares the whole problem's space, which may take minutes to compile."""
    instance, model = whole.instance, whole.instance.options
    assert isinstance(model, Model)
    parts = {variable.name for variable in model.variables}
    names = parts.union(model.properties)
    criteria = public_criteria(whole, names)
    computed = {c.column: instance.numbers[c.name] for c in criteria if isinstance(c, ComputedCriterion)}
    public = parts.difference(instance.display.hide).union(instance.display.show, computed)
    public |= {resolve("name", criterion.name, names) for criterion in criteria if criterion.value is None}
    hidden, private = parts - public, names - public
    mention = re.compile(rf"(?<!\w)({'|'.join(map(re.escape, private))})(?!\w)" if private else "(?!)", re.IGNORECASE)

    def of_file(constraint: Constraint) -> Constraint:
        """Names a file's constraint by its text if that is public. A bare name, such as an LP row's, is private."""
        if isinstance(constraint.formula, Rows):
            return Constraint(UNNAMED_RULE, constraint.formula.renamed(UNNAMED_RULE))
        located = RULE_WITH_LOCATION.fullmatch(constraint.name)
        text = located[1] if located else UNNAMED_RULE
        is_private = mention.search(text) or READS_ATTRIBUTE.search(text) or _involves(constraint, hidden)
        return replace(constraint, name=UNNAMED_RULE if is_private else text)

    def of_instance(rule: Constraint) -> Constraint:
        is_public = all(resolve("name", name, names) in public for name in syntax.names_in(rule.name))
        return rule if is_public else replace(rule, name=UNNAMED_RULE)

    options = replace(
        PublicModel(**{field.name: getattr(model, field.name) for field in fields(Model) if field.init}),
        constraints=tuple(map(of_file, model.constraints)),
        properties={**model.properties, **computed},
        notes=(),
        public=frozenset(public),
        private=frozenset(private),
    )
    rules, display = tuple(map(of_instance, instance.rules)), _public_display(instance.display, hidden, private)
    return replace(
        PublicProblem(**{field.name: getattr(whole, field.name) for field in fields(Problem)}),
        instance=replace(instance, options=options, rules=rules, criteria=criteria, display=display),
        scale=replace(whole.scale, criteria=criteria),
    )


def _involves(constraint: Constraint, parts: Collection[str]) -> bool:
    return bool(parts) and any(variable.name in parts for variable in variables_in(constraint.formula))


def _public_display(display: Display, hidden: Collection[str], private: Collection[str]) -> Display:
    def is_private(key: str) -> bool:
        return any(key == name or key.startswith(f"{name}=") for name in private)

    groups = {heading: tuple(p for p in parts if p not in hidden) for heading, parts in display.groups.items()}
    return replace(
        display,
        labels={key: text for key, text in display.labels.items() if not is_private(key)},
        groups={heading: parts for heading, parts in groups.items() if parts},
    )
