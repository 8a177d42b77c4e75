"""Installs the chart on a real kube-apiserver. There is no node, so no pod starts."""

import json
import os
import secrets
import ssl
from contextlib import ExitStack

import httpx
import pytest
from fleet.rig import DEPLOY, reserved_address, run, running, until

EVERYTHING = {
    "image": {"repository": "shapegate", "tag": "1", "pullSecrets": [{"name": "pull"}]},
    "config": '[upstreams.default]\nurl = "http://127.0.0.1:1"',
    "files": {"a.json": "{}"},
    "plugins": {"persistentVolumeClaim": {"claimName": "plugins"}},
    "tls": {"secretName": "tls"},
    "console": {"secretName": "console"},
    "env": [{"name": "SHAPEGATE_LOG", "value": "text"}],
    "autoscaling": {"enabled": True},
    "maxUnavailable": "25%",
    "service": {"type": "LoadBalancer", "port": 443, "annotations": {"a": "1"}},
    "podAnnotations": {"a": "1"},
    "podLabels": {"a": "1"},
    "nodeSelector": {"a": "1"},
    "tolerations": [{"key": "a", "operator": "Exists"}],
}


@pytest.fixture(scope="module")
def cluster(tmp_path_factory, new_certificate):
    """Runs kubectl or helm against it, in a namespace that enforces the restricted pod standard."""
    folder, keys, token = tmp_path_factory.mktemp("cluster"), new_certificate(), secrets.token_hex()
    (folder / "tokens.csv").write_text(f"{token},admin,1,system:masters\n")
    with ExitStack() as stack:
        etcd, peer, api = (stack.enter_context(reserved_address()) for _ in range(3))
        etcd_flags = {
            "data-dir": folder / "etcd",
            "listen-client-urls": f"http://{etcd}",
            "advertise-client-urls": f"http://{etcd}",
            "listen-peer-urls": f"http://{peer}",
            "initial-advertise-peer-urls": f"http://{peer}",
            "initial-cluster": f"default=http://{peer}",
        }
        api_flags = {
            "etcd-servers": f"http://{etcd}",
            "bind-address": "127.0.0.1",
            "advertise-address": "127.0.0.1",
            "secure-port": api.partition(":")[2],
            "endpoint-reconciler-type": "none",
            "tls-cert-file": keys / "tls.crt",
            "tls-private-key-file": keys / "tls.key",
            "token-auth-file": folder / "tokens.csv",
            "authorization-mode": "RBAC",
            "service-account-issuer": f"https://{api}",
            "service-account-key-file": keys / "tls.crt",
            "service-account-signing-key-file": keys / "tls.key",
        }
        for program, flags in [("etcd", etcd_flags), ("kube-apiserver", api_flags)]:
            words = (f"--{name}={value}" for name, value in flags.items())
            stack.enter_context(running(program, *words, log=folder / f"{program}.log"))
        trust = ssl.create_default_context(cafile=keys / "tls.crt")
        until(
            "it is ready",
            lambda: httpx.get(f"https://{api}/readyz", verify=trust, trust_env=False).is_success,
        )

        def cluster(*command, stdin=""):
            env = {"PATH": os.environ["PATH"], "HOME": str(folder)}
            return run(*command, stdin=stdin, env=env)

        for command in [
            f"config set-cluster test --server=https://{api} --certificate-authority={keys}/tls.crt",
            f"config set-credentials test --token={token}",
            "config set-context test --cluster=test --user=test --namespace=apps",
            "config use-context test",
            "create namespace apps",
            "label namespace apps pod-security.kubernetes.io/enforce=restricted",
            "create serviceaccount default",
        ]:
            cluster("kubectl", *command.split())
        yield cluster


def install(cluster, release, values):
    """The objects as the server keeps them, by kind."""
    command = ["helm", "upgrade", "--install", "--wait=hookOnly", release, DEPLOY / "helm/shapegate"]
    cluster(*command, "--values=-", stdin=json.dumps(values))
    manifest = cluster("helm", "get", "manifest", release)
    cluster("kubectl", "apply", "--dry-run=server", "--validate=strict", "--filename=-", stdin=manifest)
    kept = json.loads(cluster("kubectl", "get", "--filename=-", "--output=json", stdin=manifest))
    return {each["kind"]: each for each in kept["items"]}


def admit(cluster, spec):
    pod = {"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "pod"}, "spec": spec}
    cluster("kubectl", "create", "--dry-run=server", "--filename=-", stdin=json.dumps(pod))


def test_the_defaults_are_accepted_and_the_pod_meets_the_restricted_standard(cluster):
    kept = install(cluster, "least", {"image": {"repository": "shapegate"}, "upstream": "http://127.0.0.1:1"})
    assert set(kept) == {"ConfigMap", "Deployment", "PodDisruptionBudget", "Service"}
    assert kept["Deployment"]["spec"]["replicas"] == 3
    pod = kept["Deployment"]["spec"]["template"]["spec"]
    assert pod["containers"][0]["lifecycle"] == {"preStop": {"sleep": {"seconds": 10}}}
    admit(cluster, pod)
    with pytest.raises(RuntimeError, match="violates PodSecurity"):
        admit(cluster, pod | {"securityContext": {}})


def test_every_option_is_accepted_and_a_new_contract_restarts_no_pod(cluster):
    release = "the-longest-name-that-helm-allows".ljust(53, "s")
    kept = install(cluster, release, EVERYTHING)
    deployment = kept["Deployment"]
    assert kept["HorizontalPodAutoscaler"]["spec"]["scaleTargetRef"]["name"] == deployment["metadata"]["name"]
    admit(cluster, deployment["spec"]["template"]["spec"])

    kept = install(cluster, release, EVERYTHING | {"config": EVERYTHING["config"] + "\n[contracts.new]"})
    assert "[contracts.new]" in kept["ConfigMap"]["data"]["shapegate.toml"]
    assert kept["Deployment"]["spec"] == deployment["spec"]
