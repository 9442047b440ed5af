import os
from types import SimpleNamespace

import pytest

from tests.providers.services import Api, Cli
from tests.support.http import Server


@pytest.fixture(autouse=True)
def own_aws(monkeypatch, tmp_path):
    """No test sees the machine's AWS set-up or a proxy, or asks a metadata address."""
    for name in list(os.environ):
        if name.startswith("AWS_") or name.lower().endswith("_proxy"):
            monkeypatch.delenv(name)
    for name in ("AWS_CONFIG_FILE", "AWS_SHARED_CREDENTIALS_FILE", "BOTO_CONFIG"):
        monkeypatch.setenv(name, str(tmp_path / "absent"))
    monkeypatch.setenv("AWS_EC2_METADATA_DISABLED", "true")


@pytest.fixture(scope="module")
def listener():
    current = SimpleNamespace()
    with Server(lambda request: current.service.handle(request)) as server:
        current.url = server.url
        yield current


@pytest.fixture
async def service(request, listener, tmp_path):
    """The simulated side of the provider that the test's parameter names, as `id` or `id/transport`."""
    provider, _, transport = request.param.partition("/")
    if transport:
        yield Cli(provider, transport, tmp_path)
    else:
        listener.service = api = Api(provider, listener.url)
        yield api
        await api.close()
