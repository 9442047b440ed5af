"""Pairs reported findings with expected ones, one to one, by position alone."""

from collections.abc import Sequence

from revsweep.contracts.review import Finding
from revsweep.evaluation.case_file import Expected

_TOLERANCE = 2
_LONGEST_ANCHOR = 12  # or a finding that quotes a whole file would match whatever is in it


def match(expected: Sequence[Expected], findings: Sequence[Finding]) -> dict[int, int]:
    """As many pairs as can be made, nearer ones preferred, as {index of finding: index of expected}."""
    choices = [_within_reach(bug, findings) for bug in expected]
    pairs: dict[int, int] = {}

    def assign(bug: int, tried: set[int]) -> bool:
        # An augmenting path: take a free finding, or one whose bug can move to another.
        for finding in sorted(choices[bug], key=lambda finding: finding in pairs):
            if finding not in tried:
                tried.add(finding)
                if finding not in pairs or assign(pairs[finding], tried):
                    pairs[finding] = bug
                    return True
        return False

    matchable = [bug for bug, reach in enumerate(choices) if reach]
    for bug in sorted(matchable, key=lambda bug: min(choices[bug].values())):
        assign(bug, set())
    return pairs


def _within_reach(bug: Expected, findings: Sequence[Finding]) -> dict[int, int]:
    """The findings that could stand for a bug, nearest first, with their distance in lines."""
    distances = [(min(gaps), index) for index, finding in enumerate(findings) if (gaps := _gaps(bug, finding))]
    return {index: distance for distance, index in sorted(distances) if distance <= _TOLERANCE}


def _gaps(bug: Expected, finding: Finding) -> list[int]:
    if finding.line is None:
        return []
    last = min(finding.end_line or finding.line, finding.line + _LONGEST_ANCHOR - 1)
    return [
        max(place.first - last, finding.line - place.last, 0)
        for place in bug.places
        if (place.path, place.side) == (finding.path, finding.side)
    ]
