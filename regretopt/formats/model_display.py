"""What an instance says that customers see of a model."""

from regretopt.errors import located
from regretopt.formats.schema import DisplaySection
from regretopt.problem.instance import Display
from regretopt.problem.model import Model
from regretopt.problem.names import resolve


def model_display(model: Model, section: DisplaySection) -> Display:
    parts = [variable.name for variable in model.variables]
    with located("show"):
        show = tuple(resolve("name", name, [*model.properties, *parts]) for name in section.show)
    with located("hide"):
        hide = tuple(resolve("part", name, parts) for name in section.hide)
    with located("groups"):
        groups = {
            heading: tuple(resolve("part", name, parts) for name in names) for heading, names in section.groups.items()
        }
    return Display(show=show, hide=hide, labels=dict(section.labels), groups=groups)
