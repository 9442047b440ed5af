import asyncio
import runpy
import signal
import threading
from pathlib import Path

import pytest

import revsweep
from tests.support.world import change, commented, flaws, until

EXAMPLE = Path(__file__).parents[2] / "examples" / "review_within_budget.py"


def test_the_example_plans_and_runs_and_the_api_itself_prints_nothing(here, capfd):
    here.repo.open_pull(files := change("flaw"))
    example = runpy.run_path(str(EXAMPLE))["main"]

    assert (example("acme/shop", "0"), here.model.calls) == (2, [])
    assert "It needs about" in capfd.readouterr().out
    assert example("acme/shop", "50") == 0

    out, err = capfd.readouterr()
    headline, finding = out.splitlines()
    assert (headline, err) == ("acme/shop#1: findings", "")
    assert flaws(files)[0] in finding
    assert revsweep.report().pull_requests[0].outcome == "findings"


async def test_a_cancelled_run_is_resumed_and_the_callers_loop_is_untouched(here):
    pull, release = here.repo.open_pull(files := change("flaw")), threading.Event()
    here.model.script = lambda call: release.wait(60) and None
    options = {"post": True, "settings": {"publish": {"write_interval": 0}, "review.votes": 0}}
    handlers = [signal.getsignal(number) for number in (signal.SIGINT, signal.SIGTERM)]

    running = asyncio.create_task(revsweep.run_async("acme/shop", **options))
    await until(lambda: here.model.calls)
    assert [signal.getsignal(number) for number in (signal.SIGINT, signal.SIGTERM)] == handlers
    running.cancel()
    with pytest.raises(asyncio.CancelledError):
        await running
    await until(lambda: not any(each.name.startswith("revsweep-campaign") for each in threading.enumerate()))
    interrupted = revsweep.report()
    release.set()
    report = await revsweep.run_async("acme/shop", **options)

    assert (interrupted.outcome, report.outcome) == ("partial", "complete")
    assert (report.campaign_id, commented(pull)) == (interrupted.campaign_id, flaws(files))
    assert (await asyncio.to_thread(threading.current_thread)).name.startswith("asyncio")


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda: revsweep.run(), "no target"),
        (lambda: revsweep.run("acme/absent"), "acme/absent"),
        (lambda: revsweep.plan("acme/shop", settings={"review.votez": 1}), "Did you mean `votes`"),
        (lambda: revsweep.plan(Path("acme/shop")), "not a folder of a Git repository"),
        (lambda: revsweep.report("never"), "does not name one campaign"),
    ],
)
def test_mistakes_raise_a_fault(here, call, cause):
    with pytest.raises(revsweep.Fault, match=cause):
        call()
