"""Which of an instance's criteria follow a table's row of directions."""

from regretopt.io.instances.schema import InstanceFile
from regretopt.io.tables.table import DataTable
from regretopt.model.names import fold


def criteria_directions(table: DataTable, spec: InstanceFile) -> dict[str, str]:
    """A derived column follows its source. An order has a direction of its own."""
    senses = {fold(name): sense for name, sense in table.directions.items()}
    senses |= {
        fold(name): senses[source]
        for name, column in spec.columns.items()
        if (source := fold(column.source or name)) in senses
    }
    ordered = {fold(name) for name, criterion in spec.criteria.items() if criterion.order}
    return {name: sense for name, sense in senses.items() if name not in ordered}
