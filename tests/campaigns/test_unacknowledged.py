from tests.support.world import change, commented, flaws


async def test_a_review_that_landed_unacknowledged_keeps_its_findings_in_later_reports(world):
    pull = world.repo.open_pull(files := change("flaw"))

    def lose_the_reply(request, apply):
        response = apply()
        return None if request.path.endswith("/events") else response

    world.github.intercept = lose_the_reply
    (first,) = (await world.run(post=True, retry={"attempts": 1})).pull_requests
    (second,) = (await world.run(post=True)).pull_requests

    assert (first.outcome, second.reason) == ("failed", "already_reviewed")
    assert commented(pull) == flaws(files)
    assert len(second.findings) == 1
    assert second.findings == first.findings
