from tests.support.world import change, commented, flaws, outcomes


async def test_every_open_pull_request_gets_one_outcome_and_a_second_sweep_is_free(world):
    files = change("flaw", "mirage")
    buggy, clean = world.repo.open_pull(files), world.repo.open_pull(change())
    world.repo.commit("release", {"VERSION": "1\n"})
    skipped = [
        {"draft": True},
        {"fork": "deleted"},
        {"author": "Dependabot[bot]"},
        {"labels": ["WIP"]},
        {"base": "release"},
    ]
    for facts in skipped:
        world.repo.open_pull(change("flaw"), **facts)

    report = await world.run(post=True, skip={"labels": ["wip"]})

    assert outcomes(report) == {1: "findings", 2: "clean"} | dict.fromkeys(range(3, 8), "skipped")
    reasons = [pull.reason for pull in report.pull_requests[2:]]
    assert reasons == ["draft", "fork", "excluded_author", "excluded_label", "wrong_base"]
    assert commented(buggy) == flaws(files)
    assert (len(buggy.published), len(clean.published)) == (1, 1)
    assert [dropped.reason for dropped in report.pull_requests[0].dropped] == ["refuted"]
    assert (report.usage.calls, len(world.model.calls), report.usage.cached_tokens) == (4, 4, None)
    assert report.exit_code() == 0

    writes, world.github.requests = len(world.github.writes), []
    again = await world.run(post=True, skip={"labels": ["wip"]})

    assert writes == 4
    assert [pull.reason for pull in again.pull_requests[:2]] == ["already_reviewed"] * 2
    assert again.pull_requests[0].findings == report.pull_requests[0].findings
    assert len(world.model.calls) == 4
    assert {request.status for request in world.github.requests if "/api/" in request.path} == {304}
