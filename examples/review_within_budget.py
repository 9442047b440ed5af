"""Review a target if that fits a number of model calls, and list the findings.

Run it as: python examples/review_within_budget.py acme/shop 200
"""

import sys

import revsweep


def main(target: str, calls: str) -> int:
    settings = {"budget.max_calls": int(calls)}
    plan = revsweep.plan(target, settings=settings)
    if not plan.fits:
        print(f"It needs about {plan.estimate.calls} calls.", *plan.advice)
        return 2

    report = revsweep.run(target, settings=settings)
    for pull in report.pull_requests:
        print(f"{pull.repository}#{pull.number}: {pull.outcome}")
        for finding in pull.findings:
            print(f"  {finding.severity} {finding.path}:{finding.line} {finding.title!r}")
    return report.exit_code()


if __name__ == "__main__":
    try:
        sys.exit(main(*sys.argv[1:]))
    except revsweep.Fault as fault:
        print(f"{fault.reason}: {fault}", file=sys.stderr)
        sys.exit(2)
