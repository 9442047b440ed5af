"""The state of each workflow. Only `lifecycle.transition` changes it."""

from enum import StrEnum

from pydantic import Field

from revsweep.contracts.base import Versioned
from revsweep.contracts.campaign import Address
from revsweep.contracts.events import Listing, Skip, Summary, UnitEnding
from revsweep.contracts.failures import Failure
from revsweep.contracts.report import CampaignOutcome, MergeResult, Outcome
from revsweep.contracts.review import ReviewIdentity
from revsweep.contracts.usage import Usage


class Phase(StrEnum):
    NEW = "new"
    LISTING = "listing"
    QUEUED = "queued"
    REVIEWING = "reviewing"
    VERIFYING = "verifying"
    REVIEWED = "reviewed"
    FINISHED = "finished"


class Run(Versioned):
    address: Address
    phase: Phase = Phase.NEW
    events: int = 0  # how many it has seen, and so the number of the next


class CampaignRun(Run):
    repositories: int = 0
    listed: int = 0
    failures: int = 0
    outcomes: dict[Outcome, int] = Field(default_factory=dict)
    outcome: CampaignOutcome | None = None


class PullRequestRun(Run):
    listing: Listing | None = None
    attempt: int = 1
    skip: Skip | None = None
    identity: ReviewIdentity | None = None
    manifest: str | None = None
    pending: tuple[int, ...] = ()
    canary_done: bool = False
    stop: Failure | None = None
    summary: Summary | None = None
    review_url: str | None = None
    merge: MergeResult | None = None
    failure: Failure | None = None
    usage: Usage = Usage()
    outcome: Outcome | None = None

    @property
    def listed(self) -> Listing:
        assert self.listing, "a run starts with its listing"
        return self.listing

    @property
    def head_sha(self) -> str:
        return (self.identity or self.skip or self.listed).head_sha

    @property
    def has_complete_review(self) -> bool:
        return self.summary is not None and self.summary.gap is None

    @property
    def reason(self) -> str | None:
        cause = self.failure or self.skip
        return str(cause.reason) if cause else None


class BatchRun(Run):
    pending: tuple[str, ...] = ()
    reviewed: int = 0
    failed: int = 0
    failure: Failure | None = None  # the first


class UnitRun(Run):
    votes: int = 0
    candidates: tuple[str, ...] = ()
    ballots: tuple[dict[str, bool], ...] = ()
    ending: UnitEnding | None = None

    @property
    def majority(self) -> int:
        return self.votes // 2 + 1

    def _count(self, candidate: str, verdict: bool) -> int:
        return sum(ballot.get(candidate) is verdict for ballot in self.ballots)

    def upholds(self, candidate: str) -> bool:
        return self.votes == 0 or self._count(candidate, True) >= self.majority

    def _votes_short(self, candidate: str) -> int:
        """The fewest further votes that could settle it. A tie refutes."""
        to_uphold = self.majority - self._count(candidate, True)
        to_refute = self.votes - self.majority + 1 - self._count(candidate, False)
        return max(0, min(to_uphold, to_refute))

    @property
    def undecided(self) -> tuple[str, ...]:
        return tuple(candidate for candidate in self.candidates if self._votes_short(candidate))

    @property
    def votes_needed(self) -> int:
        """How many votes are sure to be needed, and so can be cast at once."""
        return max(map(self._votes_short, self.candidates), default=0)
