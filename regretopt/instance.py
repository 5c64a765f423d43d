"""Everything that an instance file says."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property

from regretopt.model.catalog import Catalog
from regretopt.model.configurations import Model
from regretopt.model.terms import Constraint, Linear
from regretopt.utility.criteria import Criterion


@dataclass(frozen=True)
class Display:
    """What customers see besides the criteria."""

    title: str | None = None
    image: str | None = None
    link: str | None = None
    show: tuple[str, ...] = ()
    hide: tuple[str, ...] = ()
    labels: Mapping[str, str] = field(default_factory=dict)
    groups: Mapping[str, tuple[str, ...]] = field(default_factory=dict)


@dataclass(frozen=True)
class Instance:
    name: str
    options: Catalog | Model
    rules: tuple[Constraint, ...] = ()
    criteria: tuple[Criterion, ...] = ()
    relative: bool = True
    known: tuple[str, ...] = ()
    display: Display = field(default_factory=Display)

    @cached_property
    def quantities(self) -> dict[str, Linear]:
        """The raw value of each criterion that has one. Read once, since conditions in them are new variables."""
        return {c.name: c.quantity(self.options) for c in self.criteria if c.prefer != "any"}
