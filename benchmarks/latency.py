"""How soon one small review ends from a cold start, and how many a sweep does in a second.

The model answers at once and nothing is posted, so this is the engine's own cost. The simulated servers share the
machine with it.
"""

import asyncio
import statistics
import time
from collections.abc import Iterator

from temporalio import workflow
from temporalio.worker import UnsandboxedWorkflowRunner, Worker

from benchmarks.figures import Figure, positive
from benchmarks.stage import open_small_pulls, stage, sweep
from revsweep.engine.session import Engine, open_engine

_BARE_WORKFLOWS = 500
_BARE_AT_ONCE = 16


def add_options(group) -> None:
    group.add_argument("--starts", type=positive, default=5, metavar="N", help="cold starts (default: 5)")
    group.add_argument("--sweep", type=positive, default=200, metavar="N", help="pull requests swept (default: 200)")


def measure(options) -> Iterator[Figure]:
    times = []
    for _ in range(options.starts):
        with stage() as world:
            times.append(sweep(world, open_small_pulls(world, 1)).seconds)
    yield Figure(f"one pull request from an empty home, median of {len(times)}", statistics.median(times), "s", 3)
    yield Figure("  the slowest", max(times), "s")

    with stage() as world:
        swept = sweep(world, open_small_pulls(world, options.sweep))
        rate = options.sweep / swept.seconds
        yield Figure(f"pull requests in a sweep of {options.sweep}, start-up included", rate, "/s", at_least=4)
        with open_engine(world.home) as engine:
            started, bare = asyncio.run(_probe(engine))
    yield Figure("  workflows in that sweep", started / swept.seconds, "/s")
    yield Figure("empty workflows on the same embedded server", bare, "/s")


@workflow.defn
class _Empty:
    @workflow.run
    async def run(self) -> None:
        pass


async def _probe(engine: Engine) -> tuple[int, float]:
    """How many workflows the server has run so far, and how many that do nothing it runs in a second."""
    client = await engine.client()
    so_far = (await client.count_workflows()).count
    numbers = iter(range(_BARE_WORKFLOWS))

    async def one_after_another() -> None:
        for number in numbers:
            await client.execute_workflow(_Empty.run, id=f"empty-{number}", task_queue="bare")

    async with Worker(client, task_queue="bare", workflows=[_Empty], workflow_runner=UnsandboxedWorkflowRunner()):
        started = time.monotonic()
        await asyncio.gather(*(one_after_another() for _ in range(_BARE_AT_ONCE)))
        return so_far, _BARE_WORKFLOWS / (time.monotonic() - started)
