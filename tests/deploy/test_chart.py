"""The rendered chart, and the real binary in the pod that it describes."""

import json
import re
import ssl

import httpx
import pytest
import yaml
from deploy.app import TICKET, ask, console_status
from fleet.rig import DEPLOY, PATIENCE, REPOSITORY, SHAPEGATE, http, run, until

CHART = DEPLOY / "helm/shapegate"
LEAST = {"image": {"repository": "shapegate"}, "upstream": "http://127.0.0.1:1"}
CONTRACT = '[contracts."ticket@1"]\nschema = "ticket.json"\n'
FILES = {"ticket.json": (DEPLOY / "config/schemas/ticket.json").read_text()}


def render(**values):
    text = run("helm", "template", "shapegate", CHART, "--values=-", stdin=json.dumps(LEAST | values))
    return {(each["kind"], each["metadata"]["name"]): each for each in yaml.safe_load_all(text)}


class Pod:
    """Does the kubelet's part. `outside` has the files of the Secrets and volumes that the user makes."""

    def __init__(self, container, values, outside=None):
        self.container, self.values, self.outside = container, values, outside or {}
        self.template = render(**values)["Deployment", "shapegate"]["spec"]["template"]
        [self.spec] = self.template["spec"]["containers"]
        self.update()

    def update(self, **values):
        objects = render(**self.values | values)
        assert objects["Deployment", "shapegate"]["spec"]["template"] == self.template, "pods would restart"
        config = {name: text.encode() for name, text in objects["ConfigMap", "shapegate"]["data"].items()}
        sources = self.outside | {"shapegate": config}
        volumes = {volume["name"]: volume for volume in self.template["spec"]["volumes"]}
        for mount in self.spec["volumeMounts"]:
            match volumes[mount["name"]]:
                case {"emptyDir": _}:
                    self.container.mount_empty(mount["mountPath"])
                case {"configMap": {"name": name}}:
                    self.container.mount(mount["mountPath"], sources[name])
                case {"secret": {"secretName": name, "defaultMode": mode}}:
                    self.container.mount(mount["mountPath"], sources[name], mode)

    def serving(self):
        def value(variable):
            secret = variable.get("valueFrom", {}).get("secretKeyRef")
            return self.outside[secret["name"]][secret["key"]].decode() if secret else variable["value"]

        return self.container.serving(
            {each["name"]: value(each) for each in self.spec["env"] or []}, self.spec["args"]
        )


def secret(folder):
    return {file.name: file.read_bytes() for file in folder.iterdir()}


def ask_trusting(folder, replica):
    trust = ssl.create_default_context(cafile=folder / "tls.crt")
    with httpx.Client(verify=trust, trust_env=False, timeout=PATIENCE) as client:
        return ask(replica.proxy, client=client)


def test_it_lints_and_has_the_binarys_version():
    run("helm", "lint", "--strict", CHART, "--values=-", stdin=json.dumps(LEAST))
    version = run(SHAPEGATE, "--version").split()[1]
    assert render()["Deployment", "shapegate"]["metadata"]["labels"]["app.kubernetes.io/version"] == version


def test_the_default_pod_passes_its_probes_with_the_console_closed(image, container, upstream):
    pod = Pod(container, {"upstream": upstream.url})
    user = pod.template["spec"]["securityContext"]
    assert f"{user['runAsUser']}:{user['fsGroup']}" == image.user
    ports = {port["name"]: port["containerPort"] for port in pod.spec["ports"]}
    assert ports == {"proxy": image.proxy_port, "admin": image.admin_port}
    with pod.serving() as replica:
        for probe in ["startupProbe", "livenessProbe", "readinessProbe"]:
            assert pod.spec[probe]["httpGet"]["port"] == "admin"
            assert http.get(replica.admin + pod.spec[probe]["httpGet"]["path"]).is_success
        assert console_status(replica.admin) == 403


def test_a_secret_opens_the_console(container):
    pod = Pod(container, {"console": {"secretName": "console"}}, {"console": {"token": b"a-token\n"}})
    with pod.serving() as replica:
        assert [console_status(replica.admin, token) for token in ["", "a-token"]] == [401, 200]


def test_contracts_and_plugins_reload_from_their_volumes(container, upstream):
    values = {"upstream": upstream.url, "plugins": {"configMap": {"name": "plugins"}}}
    pod = Pod(container, values, {"plugins": {}})
    with pod.serving() as replica:
        assert ask(replica.proxy) == 400
        pod.update(config=CONTRACT, files=FILES)
        until("the contract is live", lambda: ask(replica.proxy) == TICKET)

        # The rule's plugin is missing until the other volume catches up.
        rule = '[[contracts.own.rules]]\nplugin = "own"\n'
        config = f'{CONTRACT}[defaults]\nrules = []\n[contracts.own]\nschema = "ticket.json"\n{rule}'
        pod.update(config=config, files=FILES)
        until("the reload fails", lambda: "last_reload_ok 0" in http.get(f"{replica.admin}/metrics").text)
        assert ask(replica.proxy) == TICKET
        pod.outside["plugins"]["own.wasm"] = (
            REPOSITORY / "host/sandbox/bundled/enum-normalize.wasm"
        ).read_bytes()
        pod.update(config=config, files=FILES)
        until("the plugin is live", lambda: ask(replica.proxy, "own") == TICKET)

        pod.update()
        until("the contracts are gone", lambda: ask(replica.proxy, "own") == 400)


def test_tls_is_served_and_renewed_from_the_secret(container, upstream, new_certificate):
    first, second = new_certificate(), new_certificate()
    values = {"upstream": upstream.url, "config": CONTRACT, "files": FILES, "tls": {"secretName": "tls"}}
    pod = Pod(container, values, {"tls": secret(first)})
    with pod.serving() as replica:
        assert ask_trusting(first, replica) == TICKET
        with pytest.raises(httpx.ConnectError):
            ask_trusting(second, replica)
        pod.outside["tls"] = secret(second)
        pod.update()
        until("the new certificate is served", lambda: ask_trusting(second, replica) == TICKET)


def test_the_manuals_values_serve(container, upstream, new_certificate):
    [example] = re.findall(r"```yaml\n(.*?)```", (REPOSITORY / "docs/deployment.md").read_text(), re.DOTALL)
    keys = new_certificate()
    outside = {"plugins": {}, "console": {"token": b"a-token"}, "shapegate-tls": secret(keys)}
    with Pod(container, yaml.safe_load(example) | {"upstream": upstream.url}, outside).serving() as replica:
        assert ask_trusting(keys, replica) == TICKET


def test_files_saved_on_windows_serve_like_any_other(container, upstream):
    def saved(text):
        return "\ufeff" + text.replace("\n", "\r\n")

    config = saved(f'{CONTRACT}[upstreams.default]\nurl = "{upstream.url}"')
    pod = Pod(
        container, {"upstream": "", "config": config, "files": {"ticket.json": saved(FILES["ticket.json"])}}
    )
    with pod.serving() as replica:
        assert ask(replica.proxy) == TICKET


@pytest.mark.parametrize(
    ("values", "seconds"),
    [
        ({}, 140),
        ({"preStopSeconds": 30}, 160),
        ({"config": '[limits]\ndrain = "10m"'}, 620),
        ({"config": 'limits.drain = "45s"'}, 65),
        ({"config": 'limits = { drain = "1h" }'}, 3620),
    ],
)
def test_the_grace_period_covers_the_pause_and_the_drain(values, seconds):
    pod = render(**values)["Deployment", "shapegate"]["spec"]["template"]["spec"]
    assert pod["terminationGracePeriodSeconds"] == seconds


def test_the_service_monitor_finds_the_admin_service_alone():
    objects = render(serviceMonitor={"enabled": True})
    monitor = objects["ServiceMonitor", "shapegate"]["spec"]
    [service] = [
        each
        for (kind, _), each in objects.items()
        if kind == "Service"
        and monitor["selector"]["matchLabels"].items() <= each["metadata"]["labels"].items()
    ]
    assert [port["name"] for port in service["spec"]["ports"]] == [monitor["endpoints"][0]["port"]]
    assert [port["targetPort"] for port in objects["Service", "shapegate"]["spec"]["ports"]] == ["proxy"]


@pytest.mark.parametrize(
    ("values", "complaint"),
    [
        ({"upstream": ""}, "give the API behind the proxy"),
        ({"image": {}}, "give the image that you built"),
        ({"replicaCount": 2}, "replicaCount"),
        ({"config": "[contracts"}, "config: toml: line 1"),
        ({"config": "[tls]"}, "leave out tls"),
        ({"config": 'listen = "127.0.0.1:1"'}, "leave out listen"),
        ({"config": 'limits.drain = "2m 30s"'}, "write limits.drain as in"),
        ({"files": {"schemas/a.json": "{}"}}, "schemas/a.json"),
    ],
)
def test_a_mistake_is_named_before_anything_is_installed(values, complaint):
    with pytest.raises(RuntimeError, match=complaint):
        render(**values)
