"""What model calls cost."""

from typing import Self

from revsweep.contracts.base import Contract


class Usage(Contract):
    """Input includes cached tokens, and output includes reasoning. None: the provider did not say."""

    calls: int = 0
    retries: int = 0
    cache_hits: int = 0
    input_tokens: int | None = None
    cached_tokens: int | None = None
    cache_write_tokens: int | None = None
    output_tokens: int | None = None
    reasoning_tokens: int | None = None
    cost_usd: float | None = None
    model_seconds: float = 0

    def __add__(self, other: Self) -> Self:
        sums = {}
        for name, mine in self:
            theirs = getattr(other, name)
            sums[name] = None if mine is None and theirs is None else (mine or 0) + (theirs or 0)
        return self.but(**sums)

    @property
    def tokens(self) -> int | None:
        if self.input_tokens is None and self.output_tokens is None:
            return None
        return (self.input_tokens or 0) + (self.output_tokens or 0)
