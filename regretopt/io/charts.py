"""Writing a matplotlib figure to a file."""

from pathlib import Path
from typing import Any

from regretopt.errors import one_of
from regretopt.io.writing import writing

FORMATS = (".png", ".svg", ".pdf")


def check_plot_path(path: Path | None) -> None:
    """Called before the work, so that a slip in the name does not waste it."""
    if path is not None:
        one_of("plot format", path.suffix.lower(), FORMATS)


def save_chart(figure: Any, path: Path) -> None:
    with writing(path) as draft:
        figure.savefig(draft, dpi=130)
