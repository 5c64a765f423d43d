"""What an instance says that customers see of a model."""

from regretopt.errors import InputError, listing, located, unknown
from regretopt.instance import Display
from regretopt.io.instances.schema import DisplaySection
from regretopt.model.configurations import Model
from regretopt.model.names import label, level_indices, resolve


def model_display(model: Model, section: DisplaySection) -> Display:
    parts = [variable.name for variable in model.variables]
    with located("show"):
        show = tuple(resolve("name", name, [*model.properties, *parts]) for name in section.show)
    with located("hide"):
        hide = tuple(resolve("part", name, parts) for name in section.hide)
        if both := [name for name in hide if name in show]:
            raise InputError(f"{listing(both)} is also in show")
    with located("groups"):
        groups = {
            heading: tuple(resolve("part", name, parts) for name in names) for heading, names in section.groups.items()
        }
    with located("labels"):
        labels = {_labelled(model, key, [*model.properties, *parts]): text for key, text in section.labels.items()}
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
