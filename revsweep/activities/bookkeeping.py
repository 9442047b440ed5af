"""Activities that keep the journal, leases and holds in step with the workflows."""

import time
from asyncio import to_thread

from temporalio import activity

from revsweep.contracts.campaign import Address
from revsweep.contracts.events import Entry, PullRequestFinished
from revsweep.contracts.failures import Failure
from revsweep.contracts.lifecycle import fold, transition
from revsweep.contracts.orders import Abandonment, Appendix
from revsweep.contracts.report import Outcome
from revsweep.contracts.runs import PullRequestRun
from revsweep.contracts.usage import Usage
from revsweep.store.store import Store


class Bookkeeping:
    def __init__(self, store: Store) -> None:
        self._store = store

    @activity.defn
    async def record(self, appendix: Appendix) -> None:
        await to_thread(self._store.journal.append, appendix.address, appendix.entries)

    @activity.defn
    async def listed_run(self, address: Address) -> PullRequestRun:
        first, *_ = await to_thread(self._store.journal.read, address)
        return transition(PullRequestRun(address=address), first.event)

    @activity.defn
    async def let_go(self, address: Address) -> Usage:
        return await to_thread(_let_go, self._store, address)

    @activity.defn
    async def abandon(self, order: Abandonment) -> Outcome:
        return await to_thread(abandon, self._store, order.address, order.failure)


def abandon(store: Store, address: Address, failure: Failure) -> Outcome:
    """Give an outcome to a pull request whose workflow cannot."""
    run = fold(PullRequestRun(address=address), (entry.event for entry in store.journal.read(address)))
    if run.outcome is None:
        event = PullRequestFinished(failure=failure, usage=_let_go(store, address))
        store.journal.append(address, [Entry(seq=run.events, at=time.time(), event=event)])
        run = transition(run, event)
    assert run.outcome
    return run.outcome


def _let_go(store: Store, address: Address) -> Usage:
    store.leases.release(address)
    store.budgets.release(address)
    return store.budgets.usage(address)
