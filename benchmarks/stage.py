"""A fresh world for each measurement, and a timed run in it."""

import shutil
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from benchmarks import processes
from benchmarks.figures import BrokenPromise
from tests.support.world import World, change, flaws, wait_until

# The default ceilings are for a bill, and the stand-in sends none.
NO_CEILINGS = ("--max-calls", 10**7, "--max-tokens", 10**11)
_FLAWED_ONE_IN = 5


@contextmanager
def stage() -> Iterator[World]:
    """An empty home, whose commands start their own embedded server. Its files are kept only after an exception."""
    processes.adopt_orphans()
    root = Path(tempfile.mkdtemp(prefix="revsweep-bench-"))
    world = World(root, None)
    try:
        yield world
    except BaseException:
        print(f"  The logs, the store and Temporal's database are kept in {root}", file=sys.stderr)
        raise
    finally:
        world.close()
        wait_until(lambda: not processes.working_in(world.home / "temporal"))
        processes.reap_orphans()
    shutil.rmtree(root)


def open_small_pulls(world: World, count: int) -> int:
    """One new file each. Every fifth has a flaw, starting with the first. Returns how many flaws there are."""
    changes = [change() if index % _FLAWED_ONE_IN else change("flaw") for index in range(count)]
    for files in changes:
        world.repo.open_pull(files)
    return sum(len(flaws(files)) for files in changes)


@dataclass(frozen=True)
class Sweep:
    report: dict
    seconds: float  # from starting the process to its exit
    worker_megabytes: float
    server_megabytes: float


def sweep(world: World, flaws: int, *flags: object) -> Sweep:
    """Only a run that reviews every pull request and finds every flaw is worth timing."""
    started = time.monotonic()
    command = world.start("run", world.repo.name, "--json", *NO_CEILINGS, *flags)
    worker_peak = server_peak = 0.0
    while command.process.poll() is None:
        worker_peak = max(worker_peak, processes.peak_megabytes(command.process.pid))
        time.sleep(0.01)
    seconds = time.monotonic() - started
    if server := processes.embedded_server(world.home):  # it lingers for a few seconds
        server_peak = processes.peak_megabytes(server)
    if not command.wait().stdout:
        raise BrokenPromise(f"revsweep gave no report:\n{command.stderr}")
    pulls = command.json["pull_requests"]
    outcomes, found = Counter(pull["outcome"] for pull in pulls), sum(len(pull["findings"]) for pull in pulls)
    if (outcomes["clean"] + outcomes["findings"], found) != (len(world.repo.pulls), flaws):
        raise BrokenPromise(f"{found} of {flaws} flaws were found, and the outcomes were {dict(outcomes)}.")
    return Sweep(command.json, seconds, worker_peak, server_peak)
