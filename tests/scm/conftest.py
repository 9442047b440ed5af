import pytest

from revsweep.scm.registry import connect
from tests.support.github import FakeGitHub


class MemoryCache(dict):
    def put(self, url, etag, body):
        self[url] = (etag, body)


@pytest.fixture
def cache():
    return MemoryCache()


@pytest.fixture
def github(tmp_path):
    with FakeGitHub(tmp_path / "github") as server:
        yield server


@pytest.fixture
def forge(github, cache):
    return connect(github.host, github.access, cache)


@pytest.fixture(scope="session")
def adapter_for():
    return lambda host, access: connect(host, access, MemoryCache())
