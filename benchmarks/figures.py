"""A measured value, and what it should be."""

import argparse
from dataclasses import dataclass


class BrokenPromise(Exception):
    """Ends a benchmark, and makes the exit code 1."""


@dataclass(frozen=True)
class Figure:
    name: str
    value: float
    unit: str = ""
    at_most: float | None = None
    at_least: float | None = None
    promise: bool = False  # a miss is a defect, not a slow machine

    @property
    def met(self) -> bool:
        too_high = self.at_most is not None and self.value > self.at_most
        return not (too_high or (self.at_least is not None and self.value < self.at_least))

    @property
    def broken(self) -> bool:
        return self.promise and not self.met

    def __str__(self) -> str:
        shown = f"{self.value:,}" if isinstance(self.value, int) else f"{self.value:,.2f}"
        line = f"  {self.name:<58}{shown:>10} {self.unit:<6}"
        if self.at_most is None and self.at_least is None:
            return line.rstrip()
        target = f"at most {self.at_most:,}" if self.at_least is None else f"at least {self.at_least:,}"
        return f"{line}{target:<18}{'ok' if self.met else 'BROKEN' if self.promise else 'missed'}"


def never(name: str, count: int) -> Figure:
    return Figure(name, count, at_most=0, promise=True)


def positive(text: str) -> int:
    if (number := int(text)) < 1:
        raise argparse.ArgumentTypeError("must be at least 1")
    return number
