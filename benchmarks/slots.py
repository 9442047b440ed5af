"""How full a sweep keeps the model's slots, when the model is as slow as a real one."""

from collections.abc import Iterator

from benchmarks.figures import Figure, positive
from benchmarks.stage import open_small_pulls, stage, sweep

_PULLS = 200
_SECONDS_PER_CALL = 8


def add_options(group) -> None:
    group.add_argument("--slots", type=positive, default=16, metavar="N", help="calls at once (default: 16)")


def measure(options) -> Iterator[Figure]:
    with stage() as world:
        world.model.latency = _SECONDS_PER_CALL
        swept = sweep(world, open_small_pulls(world, _PULLS), "--concurrency", options.slots)
        calls = len(world.model.calls)
    yield Figure(f"{_PULLS} pull requests, {calls} calls of {_SECONDS_PER_CALL} s", swept.seconds, "s")
    busy = calls * _SECONDS_PER_CALL / options.slots / swept.seconds
    yield Figure(f"  {options.slots} slots were busy, start-up included", 100 * busy, "%", at_least=85)
