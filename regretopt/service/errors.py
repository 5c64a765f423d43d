"""The errors that the service reports to its clients, in any protocol."""

import logging
import re
import traceback
from collections.abc import Iterable
from typing import Any

from sqlalchemy.exc import SQLAlchemyError

from regretopt.errors import InfeasibleError, InputError, OutOfTimeError, Reason
from regretopt.interview.interview import StaleQuestionError
from regretopt.model.rules.clause import Clause
from regretopt.model.rules.condition import Condition
from regretopt.service.storage.database import Json, cause_of

LOG = logging.getLogger("regretopt.service")
INTERVIEW_ID = re.compile(r"(?<![\w-])(?![a-z_]{32})[\w-]{32}(?![\w-])")
REASON_OF_CODE = {
    "already_answered": "movedOn",
    "busy": "busy",
    "cannot_go_on": "cannotGoOn",
    "clash": "committeeClash",
    "committee_full": "committeeFull",
    "database_unavailable": "busy",
    "deciding": "committeeDeciding",
    "invalid": "notUsable",
    "key_reused": "notUsable",
    "name_taken": "committeeNameTaken",
    "no_members": "committeeEmpty",
    "no_option": "impossible",
    "not_found": "notFound",
    "out_of_time": "outOfTime",
    "server_error": "failed",
    "short_key": "notUsable",
    "stale_question": "movedOn",
    "stale_revision": "movedOn",
    "too_large": "tooLong",
    "too_many_rules": "tooManyRules",
    "too_many_steps": "tooManySteps",
    "unhealthy": "busy",
    "unknown_committee": "committeeGone",
    "unknown_host": "wrongSite",
    "unknown_interview": "notFound",
    "unknown_member": "notFound",
    "unknown_origin": "wrongSite",
    "unknown_problem": "notFound",
    "unknown_statement": "movedOn",
}
"""Every error code, with the key of the sentence that a customer reads unless the error has a more exact one."""


class ApiError(Exception):
    """An error that a client may read.

    It has a `code` for programs, an English `detail` for programmers, a `reason` for customers, and further `members`.
    """

    def __init__(self, code: str, detail: str, reason: Reason | None = None, **members: Any) -> None:
        super().__init__(detail)
        general = Reason(REASON_OF_CODE[code], {})
        self.code, self.detail, self.reason, self.members = code, detail, reason or general, members
        self.unmet: list[Json] = []
        """Requirements that no option meets together. They are stored for the owner's report, and never sent."""


class StaleStateError(ApiError):
    """The client acted on an earlier state of the interview. The current state is sent with the error."""


def no_option_error(error: InfeasibleError, **members: Any) -> ApiError:
    """Reports that no option is left, with the rules that conflict."""
    # All private rules have the same name. Repeats are dropped, since their number is private too.
    detail, conflict = "\n".join(dict.fromkeys(str(error).split("\n"))), list(dict.fromkeys(error.conflict))
    members |= {"conflict": conflict, "conditions": conditions_of(conflict), "minimal": error.minimal}
    members["clauses"] = clauses_of(conflict)
    return ApiError("no_option", detail, error.reason, **members)


def conditions_of(rules: Iterable[str]) -> dict[str, Condition]:
    """Parses those rules that have the form `name operator value`, so that a client can put them into words."""
    return {rule: condition for rule in rules if (condition := Condition.parse(rule))}


def clauses_of(rules: Iterable[str]) -> dict[str, Clause]:
    """Parses the rules that `conditions_of` leaves out, for the same purpose."""
    return {rule: clause for rule in rules if (clause := Clause.parse(rule)) and not clause.condition}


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
            return ApiError("invalid", str(error), error.reason)
        case SQLAlchemyError():
            _log_without_ids(f"the database failed: {cause_of(error)}")
            return ApiError("database_unavailable", "the database is not available")
    _log_without_ids(f"a request failed:\n{''.join(traceback.format_exception(error))}")
    return ApiError("server_error", "the server failed; nothing was lost")


def _log_without_ids(message: str) -> None:
    LOG.error("%s", INTERVIEW_ID.sub("<id>", message))
