"""A campaign whose database stumbles."""

import sqlite3
from contextlib import closing

from revsweep.contracts.failures import Fault, Reason
from revsweep.store.caches import Answers
from tests.support.world import change, outcomes


async def test_an_answer_that_arrives_while_the_database_is_away_is_paid_for_once(world, monkeypatch):
    world.repo.open_pull(change())
    put, hiccups = Answers.put, [Fault(Reason.STORE_UNAVAILABLE, "It is restarting.")]

    def stumble(*arguments):
        if hiccups:
            raise hiccups.pop()
        put(*arguments)

    monkeypatch.setattr(Answers, "put", stumble)

    assert (outcomes(await world.run()), len(world.model.calls)) == ({1: "clean"}, 1)


async def test_a_store_that_can_never_keep_an_answer_stops_the_calls(world):
    for _ in range(2):
        world.repo.open_pull(change())
    with world.store(), closing(sqlite3.connect(world.home / "revsweep.db")) as db:
        db.execute("CREATE TRIGGER broken BEFORE INSERT ON answers BEGIN DELETE FROM missing; END")

    report = await world.run(concurrency=1, retry={"attempts": 2})

    assert ({pull.reason for pull in report.pull_requests}, len(world.model.calls)) == ({"misconfigured"}, 1)
