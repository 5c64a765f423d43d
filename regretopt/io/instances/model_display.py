"""What an instance says that customers see of a model."""

from regretopt.errors import InputError, listing, located, unknown
from regretopt.instance import Display
from regretopt.io.instances.schema import DisplaySection
from regretopt.model.configurations import Model
from regretopt.model.families import families
from regretopt.model.names import fold, label, level_indices, resolve
from regretopt.spaces.optimiser.space import OptimiserModel


def model_display(model: Model, section: DisplaySection) -> Display:
    """A stem, such as `ship` for `ship[1,2]`, stands for all its variables."""
    parts = [variable.name for variable in model.variables]
    stems = families(parts)
    parts += model.details if isinstance(model, OptimiserModel) else ()

    def meant(kind: str, names: list[str], known: list[str]) -> tuple[str, ...]:
        plain = set(map(fold, known)) if names else set()
        found = [resolve(kind, name, known if fold(name) in plain else [*known, *stems]) for name in names]
        return tuple(part for name in found for part in ([name] if fold(name) in plain else stems[name]))

    with located("show"):
        show = meant("name", section.show, [*model.properties, *parts])
    with located("hide"):
        hide = meant("part", section.hide, parts)
        if both := [name for name in hide if name in show]:
            raise InputError(f"{listing(both)} is also in show")
    with located("groups"):
        groups = {heading: meant("part", names, parts) for heading, names in section.groups.items()}
    with located("labels"):
        names = [*model.properties, *parts]
        labels = {key if key in stems else _labelled(model, key, names): text for key, text in section.labels.items()}
    return Display(show=show, hide=hide, labels=labels, groups=groups)


def _labelled(model: Model, key: str, names: list[str]) -> str:
    """A name, or `variable=value`, as the model spells it."""
    if key in names or "=" not in key:
        return resolve("name", key, names)
    name, _, value = key.partition("=")
    variable = model.choice(name)
    if not (indices := level_indices(variable, value)):
        raise unknown(f"value of {variable.name}", value, map(label, variable.values))
    return f"{variable.name}={label(variable.values[min(indices)])}"
