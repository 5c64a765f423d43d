"""Everything that an instance file says."""

from dataclasses import dataclass

from regretopt.problem.catalog import Catalog
from regretopt.problem.criteria import Criterion
from regretopt.problem.model import Model
from regretopt.problem.terms import Constraint


@dataclass(frozen=True)
class Display:
    """Catalog columns with a role on screen."""

    title: str | None = None
    image: str | None = None
    link: str | None = None
    show: tuple[str, ...] = ()


@dataclass(frozen=True)
class Instance:
    name: str
    options: Catalog | Model
    rules: tuple[Constraint, ...] = ()
    criteria: tuple[Criterion, ...] = ()
    relative: bool = True
    known: tuple[str, ...] = ()
    display: Display = Display()
