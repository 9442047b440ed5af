"""Path patterns as people write them."""

import re
from collections.abc import Sequence

from pathspec import GitIgnoreSpec

from revsweep.contracts.failures import Fault, Reason


def path_patterns(setting: str, patterns: Sequence[str]) -> GitIgnoreSpec:
    """Gitignore-style, with `./` for the root. A malformed one is refused in the name of `setting`."""
    try:
        return GitIgnoreSpec.from_lines(
            pattern.removeprefix(".") if pattern[:2] == "./" else pattern for pattern in patterns
        )
    except (ValueError, re.error) as error:
        raise Fault(
            Reason.MISCONFIGURED, f"{setting} takes gitignore-style patterns; correct this one: {error}"
        ) from None
