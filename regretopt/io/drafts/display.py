"""What a draft shows besides its criteria, once those are chosen."""

from regretopt.io.drafts.draft import Draft
from regretopt.io.drafts.labels import free_name, label_and_unit
from regretopt.io.drafts.privacy import FOR_CUSTOMERS
from regretopt.io.drafts.roles import adds_to
from regretopt.io.tables.column import TableColumn
from regretopt.io.tables.column_names import spoken
from regretopt.io.tables.table import DataTable

MOST_SHOWN, MOST_IN_A_TITLE = 5, 3


def finish_display(draft: Draft, candidates: DataTable, whole: DataTable, title: TableColumn | None) -> None:
    """A text that criteria were picked out of is shown too, since it says more than they do."""
    if "title" not in draft.catalog:
        _title_from_criteria(draft, whole)
    used = {guess.name for guess in draft.chosen}
    shown = [
        name
        for name, column in candidates.columns.items()
        if name not in used and FOR_CUSTOMERS.fullmatch(spoken(name)) and not column.missing.all()
        if title is None or (adds_to(title, column) and adds_to(column, title))
    ]
    draft.catalog["show"] = [_readable(name, draft, whole) for name in shown[:MOST_SHOWN]] or None


def _title_from_criteria(draft: Draft, whole: DataTable) -> None:
    worded = [guess.name for guess in draft.chosen if guess.values is None or len(guess.keys.get("order", ())) > 2]
    if worded[1:]:
        draft.catalog["title"] = free_name("Full name", whole)
        draft.columns[draft.catalog["title"]] = {"join": worded[:MOST_IN_A_TITLE], "separator": ", "}
    else:
        draft.notes.append("no column names the options, so they go by their id; name one with title")


def _readable(name: str, draft: Draft, whole: DataTable) -> str:
    label = label_and_unit(name)[0]
    if "_" in name or free_name(label, whole) != label or label in {g.name for g in (*draft.chosen, *draft.spare)}:
        return name
    draft.columns[label] = {"from": name}
    return label
