"""Stores committees and their members."""

from typing import Literal, NamedTuple

import sqlalchemy as sa

from regretopt.service.errors import ApiError
from regretopt.service.storage.database import (
    COMMITTEES,
    EVENTS,
    MEMBERS,
    TOKEN,
    Json,
    Receipt,
    Storage,
    WriteConflict,
    new_token,
)
from regretopt.service.storage.interviews import key_reused


class Committee(NamedTuple):
    id: str
    invitation: str
    problem: str
    title: str


class Membership(NamedTuple):
    place: int
    seat: str
    """The member's id for the organiser. Unlike the interview's id, it gives access to nothing."""
    name: str
    interview: str


class StoredCommittees:
    def __init__(self, storage: Storage) -> None:
        self._storage = storage

    def create(self, problem: str, title: str, receipt: Receipt | None) -> Committee:
        """Stores a new committee, or returns the one that this request has created before."""
        committee = Committee(new_token(), new_token(), problem, title)
        try:
            with self._storage.transaction() as connection:
                connection.execute(COMMITTEES.insert(), committee._asdict() | (receipt._asdict() if receipt else {}))
        except WriteConflict:
            assert receipt is not None
            if earlier := self._first(COMMITTEES.c.key == receipt.key, COMMITTEES.c.fingerprint == receipt.fingerprint):
                return earlier
            raise key_reused() from None
        return committee

    def find(self, by: Literal["id", "invitation"], token: str) -> Committee:
        if TOKEN.fullmatch(token) and (committee := self._first(COMMITTEES.c[by] == token)):
            return committee
        raise _no_committee()

    def of_member(self, interview: str) -> Committee | None:
        """Returns the committee that the interview with this id belongs to, if any."""
        return self._first(COMMITTEES.c.id == MEMBERS.c.committee, MEMBERS.c.interview == interview)

    def members(self, committee: Committee) -> list[Membership]:
        query = sa.select(*MEMBERS.c[Membership._fields]).where(MEMBERS.c.committee == committee.id)
        with self._storage.transaction() as connection:
            return [Membership(*row) for row in connection.execute(query.order_by(MEMBERS.c.place))]

    def log_lengths(self, committee: Committee) -> dict[str, int]:
        """Returns how many events each member's interview has, by seat, without reading them."""
        length = sa.select(sa.func.count()).where(EVENTS.c.interview == MEMBERS.c.interview).scalar_subquery()
        query = sa.select(MEMBERS.c.seat, length).where(MEMBERS.c.committee == committee.id)
        with self._storage.transaction() as connection:
            return {row[0]: row[1] for row in connection.execute(query)}

    def add_member(self, committee: Committee, place: int, name: str, record: Json, receipt: Receipt | None) -> str:
        """Stores a member with a new interview, and returns its id. Raises WriteConflict if another joined first."""
        member = Membership(place, new_token(), name, new_token())
        joining = MEMBERS.insert().values(committee=committee.id, folded_name=name.casefold(), **member._asdict())
        touching = COMMITTEES.update().where(COMMITTEES.c.id == committee.id).values(changed=sa.func.now())
        self._storage.create(member.interview, committee.problem, record, receipt, along_with=[touching, joining])
        return member.interview

    def remove(self, key: str, seat: str, missing_ok: bool) -> None:
        """Removes a member from the committee with this id. They keep their interview."""
        leaving = MEMBERS.delete().where(MEMBERS.c.committee == self.find("id", key).id, MEMBERS.c.seat == seat)
        if not (TOKEN.fullmatch(seat) and self._deletes(leaving)) and not missing_ok:
            raise ApiError("unknown_member", "there is no such member; they may have left")

    def delete(self, key: str, missing_ok: bool) -> None:
        deletion = COMMITTEES.delete().where(COMMITTEES.c.id == key)
        if not (TOKEN.fullmatch(key) and self._deletes(deletion)) and not missing_ok:
            raise _no_committee()

    def _first(self, *conditions: sa.ColumnElement[bool]) -> Committee | None:
        with self._storage.transaction() as connection:
            row = connection.execute(sa.select(*COMMITTEES.c[Committee._fields]).where(*conditions)).first()
        return Committee(*row) if row else None

    def _deletes(self, statement: sa.Delete) -> bool:
        with self._storage.transaction() as connection:
            return bool(connection.execute(statement).rowcount)


def _no_committee() -> ApiError:
    return ApiError("unknown_committee", "there is no such committee; it may have been deleted")
