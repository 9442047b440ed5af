import pytest

from revsweep.contracts.failures import Fault, Reason
from revsweep.scm.local import LocalSource
from tests.support.checkout import Checkout


@pytest.fixture
def shop(tmp_path):
    checkout = Checkout(tmp_path / "shop")
    checkout.commit({"a": "1\n"})
    checkout.git("branch", "merged")
    checkout.git("switch", "-c", "fix/é")
    checkout.commit({"a": "2\n"}, "First")
    checkout.commit({"a": "3\n"}, "Second")
    return checkout


def test_unmerged_branches_are_pull_requests(shop):
    before = shop.fingerprint()
    source = LocalSource(shop.path)
    (pull,) = source.open_pulls("shop")
    assert (pull.title, pull.description, pull.base_branch) == ("fix/é", "First\nSecond", "main")
    assert (pull.head_ref, pull.head_sha) == ("refs/heads/fix/é", shop.git("rev-parse", "HEAD"))
    assert (pull.ref.repository, pull.ref.host.url) == ("shop", str(shop.path))
    assert source.pull(pull.ref) == pull
    assert shop.fingerprint() == before


def test_a_number_stays_as_branches_come_and_go(shop):
    source = LocalSource(shop.path)
    (pull,) = source.open_pulls("shop")
    for name in ("plumless", "buckeroo"):  # their checksums collide
        shop.git("branch", name)
    shop.git("branch", "-D", "merged")
    pulls = source.open_pulls("shop")
    numbers = [other.ref.number for other in pulls]
    assert pull in pulls
    assert numbers == sorted(set(numbers)) and len(numbers) == 3 and numbers[-1] < 1_000_000


def test_a_branch_is_merged_then_deleted(shop):
    source = LocalSource(shop.path)
    (pull,) = source.open_pulls("shop")
    shop.git("switch", "-C", "main")
    assert source.pull(pull.ref).state == "merged"
    shop.git("branch", "-D", "fix/é")
    with pytest.raises(Fault) as raised:
        source.pull(pull.ref)
    assert raised.value.reason is Reason.NOT_FOUND


def test_the_default_branch(shop):
    source = LocalSource(shop.path)
    shop.git("update-ref", "refs/remotes/origin/merged", "merged")
    shop.git("symbolic-ref", "refs/remotes/origin/HEAD", "refs/remotes/origin/merged")
    assert source.repository("shop").default_branch == "merged"
    shop.git("branch", "-m", "merged", "other")
    assert source.repository("shop").default_branch == "main"
    shop.git("branch", "-m", "main", "trunk")
    assert source.repository("shop").default_branch == "fix/é"


def test_an_empty_repository_and_a_plain_folder(tmp_path):
    assert LocalSource(Checkout(tmp_path / "empty").path).open_pulls("empty") == []
    with pytest.raises(Fault, match="not a Git repository"):
        LocalSource(tmp_path).repository("x")
