"""Committees in the database."""

import re
import secrets
from typing import Literal, NamedTuple

import sqlalchemy as sa

from regretopt.service.errors import ApiError
from regretopt.service.storage.database import COMMITTEES, MEMBERS, Json, Receipt, Storage, WriteConflict

MOST_MEMBERS = 20
TOKEN = re.compile(r"[A-Za-z0-9_-]{1,64}")
"""A database may reject other characters with an error of its own."""


class Committee(NamedTuple):
    id: str
    invitation: str
    problem: str
    title: str


class Membership(NamedTuple):
    place: int
    seat: str
    """What the organiser knows the member by. It opens nothing."""
    name: str
    interview: str


class StoredCommittees:
    def __init__(self, storage: Storage) -> None:
        self._storage = storage

    def create(self, problem: str, title: str, receipt: Receipt | None) -> Committee:
        """Or the one that this request has created before."""
        committee = Committee(_token(), _token(), problem, title)
        try:
            with self._storage.transaction() as connection:
                connection.execute(COMMITTEES.insert(), committee._asdict() | (receipt._asdict() if receipt else {}))
        except WriteConflict:
            assert receipt is not None
            if earlier := self._first(COMMITTEES.c.key == receipt.key, COMMITTEES.c.fingerprint == receipt.fingerprint):
                return earlier
            raise ApiError(422, "this Idempotency-Key was used for another request", "key_reused") from None
        return committee

    def _first(self, *conditions: sa.ColumnElement[bool]) -> Committee | None:
        with self._storage.transaction() as connection:
            row = connection.execute(sa.select(*COMMITTEES.c[Committee._fields]).where(*conditions)).first()
        return Committee(*row) if row else None

    def find(self, by: Literal["id", "invitation"], token: str) -> Committee:
        if TOKEN.fullmatch(token) and (committee := self._first(COMMITTEES.c[by] == token)):
            return committee
        raise _no_committee()

    def members(self, committee: Committee) -> list[Membership]:
        query = sa.select(*MEMBERS.c[Membership._fields]).where(MEMBERS.c.committee == committee.id)
        with self._storage.transaction() as connection:
            return [Membership(*row) for row in connection.execute(query.order_by(MEMBERS.c.place))]

    def free_place(self, committee: Committee, name: str) -> int:
        members = self.members(committee)
        if any(member.name.casefold() == name.casefold() for member in members):
            raise ApiError(409, "a member already has this name; choose another", "name_taken")
        if len(members) >= MOST_MEMBERS:
            raise ApiError(409, f"a committee has at most {MOST_MEMBERS} members", "committee_full")
        return min(set(range(MOST_MEMBERS)) - {member.place for member in members})

    def admit(self, committee: Committee, place: int, name: str, record: Json, receipt: Receipt | None) -> str:
        """Stores an interview with its membership, and gives its id. WriteConflict if another was quicker."""
        member = Membership(place, _token(), name, _token())
        joining = MEMBERS.insert().values(committee=committee.id, folded_name=name.casefold(), **member._asdict())
        touching = COMMITTEES.update().where(COMMITTEES.c.id == committee.id).values(changed=sa.func.now())
        self._storage.create(member.interview, committee.problem, record, receipt, along_with=[touching, joining])
        return member.interview

    def remove(self, committee: Committee, seat: str, missing_ok: bool) -> None:
        """The interview stays its owner's."""
        leaving = MEMBERS.delete().where(MEMBERS.c.committee == committee.id, MEMBERS.c.seat == seat)
        if not (TOKEN.fullmatch(seat) and self._deletes(leaving)) and not missing_ok:
            raise ApiError(404, "there is no such member; they may have left", "unknown_member")

    def delete(self, key: str, missing_ok: bool) -> None:
        if (
            not (TOKEN.fullmatch(key) and self._deletes(COMMITTEES.delete().where(COMMITTEES.c.id == key)))
            and not missing_ok
        ):
            raise _no_committee()

    def _deletes(self, statement: sa.Delete) -> bool:
        with self._storage.transaction() as connection:
            return bool(connection.execute(statement).rowcount)


def _token() -> str:
    return secrets.token_urlsafe(24)


def _no_committee() -> ApiError:
    return ApiError(404, "there is no such committee; it may have been deleted", "unknown_committee")
