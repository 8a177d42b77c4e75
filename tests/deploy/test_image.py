import json
import re
import shutil
import tomllib

from deploy.app import TICKET, ask, console_status
from deploy.container import DOCKERFILE
from fleet.rig import DEPLOY, REPOSITORY, http, run
from fleet.upstream import request, text_of


def test_it_needs_only_an_upstream_and_keeps_its_console_closed(container, upstream):
    with container.serving({"SHAPEGATE_UPSTREAM": upstream.url}) as replica:
        body = request('{"a": 1,}') | {"response_format": {"type": "json_object"}}
        reply = http.post(f"{replica.proxy}/v1/chat/completions", json=body)
        assert json.loads(text_of(reply.text)) == {"a": 1}
        assert console_status(replica.admin) == 403
        assert http.get(f"{replica.admin}/metrics").is_success
    assert {path.owner() for path in container.folder("/usr").rglob("*")} == {"root"}
    assert (container.folder("/var/lib/shapegate") / "journal.db").stat().st_uid == 65532


def test_it_resolves_names(container, upstream):
    (container.folder("/etc") / "hosts").write_text("127.0.0.1 model\n")
    shutil.rmtree(container.folder("/etc/shapegate"))
    shutil.copytree(DEPLOY / "config", container.root / "etc/shapegate")
    with container.serving({"SHAPEGATE_UPSTREAM": f"http://model:{upstream.server_port}"}) as replica:
        assert ask(replica.proxy) == TICKET


def test_it_has_root_certificates(container):
    assert "Loaded" in container.run("lint", "--upstream", "https://127.0.0.1:1")


def test_the_demo_runs_in_it(container):
    assert "repaired" in container.run("demo", "--once", "--listen=127.0.0.1:0", "--admin=127.0.0.1:0")


def test_it_is_built_with_the_workspaces_rust():
    rust = tomllib.loads((REPOSITORY / "Cargo.toml").read_text())["workspace"]["package"]["rust-version"]
    assert f"FROM rust:{rust}-" in DOCKERFILE.read_text()


def test_its_context_holds_every_file_of_the_crates():
    kept = [
        REPOSITORY / path for path in re.findall(r"^!(.*)", (REPOSITORY / ".dockerignore").read_text(), re.M)
    ]
    members = json.loads(run("cargo", "metadata", "--no-deps", "--format-version=1"))["packages"]
    assert members
    for member in members:
        folder = REPOSITORY / member["manifest_path"].removesuffix("Cargo.toml")
        for name in run("cargo", "package", "--list", "--allow-dirty", "--package", member["name"]).split():
            assert any((folder / name).resolve().is_relative_to(path) for path in kept), name
