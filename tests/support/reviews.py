"""Reviews and reports that are valid by default, so that a test states only what differs."""

from datetime import UTC, datetime

from revsweep.contracts.base import digest
from revsweep.contracts.packs import FileNote
from revsweep.contracts.report import PullRequestReport, Report
from revsweep.contracts.review import DroppedFinding, Finding, Review, ReviewIdentity
from revsweep.contracts.scm import HostRef, PullRef
from revsweep.contracts.settings import BUILT_IN_LENSES

REF = PullRef(host=HostRef(kind="github", url="https://github.example/api/v3"), repository="acme/shop", number=7)
HEAD = "a" * 40


def finding(title="The total ignores the discount", **changes):
    """Findings with different titles have different fingerprints."""
    facts = {
        "fingerprint": digest(title),
        "path": "cart.py",
        "line": 1,
        "inline": True,
        "severity": "high",
        "lens": "correctness",
        "rationale": "`total` is computed before the discount is applied.",
        "scenario": "A customer with a coupon pays the full price.",
        "confidence": 0.9,
        "evidence": "total = sum(prices)",
    }
    return Finding(title=title, **facts | changes)


def dropped(title="The loop never ends", reason="refuted", detail="", **changes):
    return DroppedFinding(**dict(finding(title, **changes)), reason=reason, detail=detail)


def notes(reason, *paths):
    return tuple(FileNote(path=path, reason=reason) for path in paths)


def review(*findings, ref=REF, head=HEAD, **changes):
    facts = {
        "identity": ReviewIdentity(pull=ref, merge_base="b" * 40, head_sha=head, fingerprint="policy"),
        "profile": "full",
        "reviewer": "openai/model",
        "lenses": BUILT_IN_LENSES,
        "votes": 3,
        "overview": "Adds coupons to the cart.",
        "summaries": {"cart.py": "Applies a coupon."},
        "changed_files": 1,
    }
    return Review(findings=findings, **facts | changes)


def pull_report(*findings, number=7, **changes):
    facts = {
        "repository": "acme/shop",
        "title": "Add coupons",
        "head_sha": HEAD,
        "url": f"https://github.example/acme/shop/pull/{number}",
        "outcome": "findings" if findings else "clean",
        "changed_files": 1,
    }
    return PullRequestReport(number=number, findings=findings, **facts | changes)


def report(*pulls, **changes):
    facts = {
        "campaign_id": "c-1",
        "outcome": "complete",
        "targets": ("acme/shop",),
        "reviewer": "openai/model",
        "block": "blocker",
        "started_at": datetime(2026, 1, 5, 9, 30, tzinfo=UTC),
    }
    return Report(pull_requests=pulls, **facts | changes)
