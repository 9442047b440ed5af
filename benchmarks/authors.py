"""The people who open pull requests and push to them, and the truth about each commit."""

import random

from tests.support.github_state import Pull, Repo
from tests.support.model import MARK
from tests.support.world import change, flaws, source

_MARKS = [(), (), ("flaw",), ("flaw",), ("mirage",), ("flaw", "mirage"), ("flaw", "flaw")]
_LARGE_ONE_IN = 12


class Authors:
    def __init__(self, repo: Repo, rng: random.Random) -> None:
        self.repo, self._rng = repo, rng
        self.flaws_at: dict[str, set[str]] = {}  # by head
        self._files: dict[int, dict[str, str]] = {}

    def open(self, count: int) -> None:
        for _ in range(count):
            files = change(*self._rng.choice(_MARKS), files=self._rng.randint(1, 3))
            if (len(self.repo.pulls) + 1) % _LARGE_ONE_IN == 0:  # several units, so that a kill finds it half done
                files |= change("flaw", files=5, functions=120) | change("flaw", files=5, functions=120)
            self._note(self.repo.open_pull(files), files)

    def push(self, pull: Pull) -> None:
        """Adds a flaw, moves the lines of a file down, or fixes a file."""
        path, text = next(iter(self._files[pull.number].items()))
        fixed = "".join(line for line in text.splitlines(keepends=True) if not MARK.search(line))
        choices = [change("flaw"), {path: f"{source(functions=1)}\n\n{text}"}, {path: f"{fixed}\n\n{source()}"}]
        self.repo.push(pull, files := self._rng.choice(choices))
        self._note(pull, files)

    def _note(self, pull: Pull, files: dict[str, str]) -> None:
        self._files[pull.number] = self._files.get(pull.number, {}) | files
        self.flaws_at[pull.head_sha] = set(flaws(self._files[pull.number]))
