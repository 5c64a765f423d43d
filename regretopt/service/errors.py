"""The errors that the service reports to its clients, in any protocol."""

import logging
import re
import traceback
from collections.abc import Iterable
from typing import Any

from sqlalchemy.exc import SQLAlchemyError

from regretopt.errors import InfeasibleError, InputError, OutOfTimeError
from regretopt.interview.interview import StaleQuestionError
from regretopt.model.rules.condition import Condition
from regretopt.service.storage.database import Json, cause_of

LOG = logging.getLogger("regretopt.service")
INTERVIEW_ID = re.compile(r"(?<![\w-])(?![a-z_]{32})[\w-]{32}(?![\w-])")


class ApiError(Exception):
    """An error that a client may read: a `code` for programs, a `detail` for people, and further `members`."""

    def __init__(self, code: str, detail: str, **members: Any) -> None:
        super().__init__(detail)
        self.code, self.detail, self.members = code, detail, members
        self.unmet: list[Json] = []
        """Requirements that no option meets together. They are stored for the owner's report, and never sent."""


class StaleStateError(ApiError):
    """The client acted on an earlier state of the interview. The current state is sent with the error."""


def no_option_error(error: InfeasibleError, **members: Any) -> ApiError:
    """Reports that no option is left, with the rules that conflict."""
    # All private rules have the same name. Repeats are dropped, since their number is private too.
    detail, conflict = "\n".join(dict.fromkeys(str(error).split("\n"))), list(dict.fromkeys(error.conflict))
    conditions = conditions_of(conflict)
    return ApiError("no_option", detail, conflict=conflict, conditions=conditions, minimal=error.minimal, **members)


def conditions_of(rules: Iterable[str]) -> dict[str, Condition]:
    """Parses those rules that have the form `name operator value`, so that a client can put them into words."""
    return {rule: condition for rule in rules if (condition := Condition.parse(rule))}


def as_api_error(error: Exception) -> ApiError:
    """Converts any exception to what a client may know of it. The server's own failures are logged, not revealed."""
    match error:
        case ApiError():
            return error
        case InfeasibleError():
            return no_option_error(error)
        case OutOfTimeError():
            return ApiError("out_of_time", str(error), out_of_time=True)
        case StaleQuestionError():
            return ApiError("stale_question", str(error))
        case InputError():
            return ApiError("invalid", str(error))
        case SQLAlchemyError():
            _log_without_ids(f"the database failed: {cause_of(error)}")
            return ApiError("database_unavailable", "the database is not available")
    _log_without_ids(f"a request failed:\n{''.join(traceback.format_exception(error))}")
    return ApiError("server_error", "the server failed; nothing was lost")


def _log_without_ids(message: str) -> None:
    LOG.error("%s", INTERVIEW_ID.sub("<id>", message))
