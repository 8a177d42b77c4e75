import os
import shutil
import subprocess
import sys
from contextlib import ExitStack

import pytest

import rig

EXAMPLES = rig.HERE.parent.parent / "examples"
KEYS = dict.fromkeys(["OPENAI_API_KEY", "ANTHROPIC_API_KEY", "GOOGLE_API_KEY"], "test-key")


@pytest.fixture(scope="session")
def upstream():
    with rig.scripted_upstream() as upstream:
        yield upstream


@pytest.fixture
def serve(upstream, tmp_path):
    def start(name):
        for pattern in ("shapegate.toml", "*.schema.json"):
            for file in (EXAMPLES / name).glob(pattern):
                shutil.copy(file, tmp_path)
        return stack.enter_context(rig.shapegate(tmp_path / "shapegate.toml", upstream))

    with ExitStack() as stack:
        yield start


@pytest.fixture
def run(upstream, tmp_path):
    def run(app, *arguments, stdin="", succeeds=True, **base_url):
        command = ["node" if app.endswith(".js") else sys.executable, EXAMPLES / app, *arguments]
        env = {"PATH": os.environ["PATH"], "OTEL_SDK_DISABLED": "true", "PYTHONUTF8": "1", **KEYS, **base_url}
        done = subprocess.run(
            command, input=stdin, env=env, cwd=tmp_path, capture_output=True, encoding="utf-8"
        )
        upstream.heard()
        assert (done.returncode == 0) == succeeds, done.stderr
        return done.stdout if succeeds else done.stderr

    return run
