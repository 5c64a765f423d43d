"""Taking back any statement, however long ago it was made."""

from typing import Literal

from regretopt.errors import InputError
from regretopt.interview.history import Event, History


class Retracted(Event):
    event: Literal["retracted"] = "retracted"
    kind: str
    about: str

    def apply(self, history: History) -> None:
        if (self.kind, self.about) not in history.statements:
            raise InputError(f"there is no {self.kind} {self.about!r} to take back")
        history.remove((self.kind, self.about))
