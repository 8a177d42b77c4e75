import json
import os
import shutil
from pathlib import Path

import pytest
import yaml
from deploy.app import TICKET, ask, console_status
from deploy.container import DOCKERFILE
from fleet.rig import DEPLOY, http, run

SETTINGS = {
    "SHAPEGATE_UPSTREAM": "http://127.0.0.1:1",
    "SHAPEGATE_ADMIN_TOKEN": "a-token",
    "GRAFANA_ADMIN_PASSWORD": "a-password",
}


def services(settings=SETTINGS):
    command = ["docker-compose", "--env-file", os.devnull, "--file", DEPLOY / "compose.yaml", "config"]
    return json.loads(run(*command, "--format=json", env={"PATH": os.environ["PATH"], **settings}))[
        "services"
    ]


def mounts(service):
    return {each["target"]: Path(each["source"]) for each in service["volumes"] if each["type"] == "bind"}


@pytest.mark.parametrize("name", SETTINGS)
def test_no_secret_or_upstream_has_a_default(name):
    with pytest.raises(RuntimeError, match=f"{name} is missing"):
        services(SETTINGS | {name: ""})


def test_ports_are_on_loopback_and_mounted_files_exist():
    for service in services().values():
        assert {port["host_ip"] for port in service["ports"]} == {"127.0.0.1"}
        assert all(source.exists() for source in mounts(service).values())


def test_shapegate_serves_its_config_with_the_console_behind_the_token(image, container, upstream):
    service = services(SETTINGS | {"SHAPEGATE_UPSTREAM": upstream.url})["shapegate"]
    assert Path(service["build"]["context"], service["build"]["dockerfile"]) == DOCKERFILE
    assert [port["target"] for port in service["ports"]] == [image.proxy_port, image.admin_port]
    for target, source in mounts(service).items():
        shutil.rmtree(container.folder(target))
        shutil.copytree(source, container.root / target.lstrip("/"))

    with container.serving(service["environment"]) as replica:
        assert ask(replica.proxy) == TICKET
        assert [console_status(replica.admin, token) for token in ["", "wrong", "a-token"]] == [401, 401, 200]

        [job] = yaml.safe_load((DEPLOY / "prometheus/prometheus.yml").read_text())["scrape_configs"]
        [target] = job["static_configs"][0]["targets"]
        assert target == f"shapegate:{image.admin_port}"
        assert 'outcome="repaired"' in http.get(f"{replica.admin}/metrics", headers={"host": target}).text


def test_prometheus_loads_its_config_and_the_alerts():
    folder = mounts(services()["prometheus"])["/etc/prometheus"]
    assert "1 rule files found" in run("promtool", "check", "config", folder / "prometheus.yml")


def test_grafana_is_pointed_at_prometheus_and_the_dashboard():
    stack = services()
    mounted = mounts(stack["grafana"])

    def provisioned(kind):
        [file] = mounted[f"/etc/grafana/provisioning/{kind}"].iterdir()
        return yaml.safe_load(file.read_text())

    [source] = provisioned("datasources")["datasources"]
    assert source["url"] == f"http://prometheus:{stack['prometheus']['ports'][0]['target']}"
    [provider] = provisioned("dashboards")["providers"]
    home = stack["grafana"]["environment"]["GF_DASHBOARDS_DEFAULT_HOME_DASHBOARD_PATH"]
    assert Path(home).parent == Path(provider["options"]["path"])
    assert json.loads(mounted[home].read_text())["panels"]
