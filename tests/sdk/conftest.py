import httpx
import pytest

import rig
from apps.app import Ask, Seen
from contracts import write_config


@pytest.fixture(scope="session")
def running_upstream():
    with rig.scripted_upstream() as upstream:
        yield upstream


@pytest.fixture
def upstream(running_upstream):
    """The test fails if the upstream had to refuse a request."""
    running_upstream.says()
    yield running_upstream
    running_upstream.heard()


@pytest.fixture(scope="session")
def http():
    with httpx.Client() as client:
        yield client


def serve(upstream, folders, **limits):
    # A debug build on a busy machine is no measure of time.
    patient = dict.fromkeys(["plugin_time", "judging_time", "schema_time"], "10s")
    config = write_config(folders.mktemp("config"), upstream.url, **patient, **limits)
    with rig.shapegate(config, upstream) as proxy:
        yield proxy.url


@pytest.fixture(scope="session")
def proxy(running_upstream, tmp_path_factory):
    yield from serve(running_upstream, tmp_path_factory)


@pytest.fixture(scope="session")
def hasty_proxy(running_upstream, tmp_path_factory):
    """Limits are for a whole proxy, and these would make other tests' outcomes `pending`."""
    yield from serve(running_upstream, tmp_path_factory, header_wait="20ms", keep_alive="10ms")


@pytest.fixture
def exchange(upstream, request):
    """Runs an app once. The upstream's gate opens when the app has seen enough for `open_when`."""

    def run(app, *turns, via=None, contract=None, open_when=None, **ask):
        def on_change(seen):
            nonlocal open_when
            if open_when and open_when(seen):
                open_when = None
                upstream.open_gate()

        if turns:
            upstream.says(*turns)
        url = (via or request.getfixturevalue("proxy")) + (f"/contracts/{contract}" if contract else "")
        seen = app(Ask(url, **ask), Seen(on_change))
        upstream.heard()
        return seen

    return run


def pytest_generate_tests(metafunc):
    if "streamed" in metafunc.fixturenames:
        metafunc.parametrize("streamed", [False, True], ids=["whole", "streamed"])


def pytest_make_parametrize_id(val, argname):
    return repr(val) if argname == "app" else None
