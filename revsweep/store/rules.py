"""Rules that were learned from feedback or added by a person."""

from sqlalchemy import select

from revsweep.contracts.guidance import Rule, RuleStatus
from revsweep.store.database import Database
from revsweep.store.tables import rules


class Rules:
    def __init__(self, db: Database) -> None:
        self._db = db

    def all(self, status: RuleStatus | None = None) -> tuple[Rule, ...]:
        query = select(rules.c.rule).order_by(rules.c.id)
        with self._db.read() as connection:
            found = connection.scalars(query.where(rules.c.status == status.value) if status else query)
            return tuple(map(Rule.model_validate_json, found))
