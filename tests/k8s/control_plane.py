"""A real etcd, API server and controller manager on loopback. With no node, pods are made and never run."""

import json
import os
import secrets
import subprocess
from contextlib import ExitStack, contextmanager

from folkmoot_services.local.servers import free_port
from tests.support.outsider import until

CONTROLLERS = "deployment,replicaset,statefulset,serviceaccount,disruption"


@contextmanager
def running(folder, name, *command, **options):
    with (folder / f"{name}.log").open("w") as log:
        process = subprocess.Popen(command, stdout=log, stderr=log, **{"cwd": folder, **options})
    try:
        yield process
    finally:
        process.kill()
        process.wait()
        print(name, "said:", (folder / f"{name}.log").read_text()[-1500:])  # shown if the test failed


class Kubectl:
    def __init__(self, folder):
        self.env = os.environ | {
            "KUBECONFIG": str(folder / "kubeconfig"),
            "KUBECACHEDIR": str(folder / "cache"),
        }

    def attempt(self, *arguments, input=None):
        command = ["kubectl", *map(str, arguments)]
        return subprocess.run(command, env=self.env, input=input, capture_output=True, text=True)

    def __call__(self, *arguments, input=None):
        done = self.attempt(*arguments, input=input)
        assert done.returncode == 0, done.stderr
        return done.stdout

    def get(self, kinds, namespace):
        return json.loads(self("get", kinds, "--namespace", namespace, "--output=json"))["items"]


@contextmanager
def control_plane(folder):
    store, peers, port = (free_port(0) for _ in range(3))
    store_url, peer_url, token = (
        f"http://127.0.0.1:{store}",
        f"http://127.0.0.1:{peers}",
        secrets.token_hex(16),
    )
    (folder / "tokens.csv").write_text(f"{token},admin,admin,system:masters\n")
    subprocess.run(["openssl", "genrsa", "-out", folder / "signing.key", "2048"], check=True)
    cluster = {"server": f"https://127.0.0.1:{port}", "certificate-authority": "certs/apiserver.crt"}
    config = {
        "apiVersion": "v1",
        "kind": "Config",
        "clusters": [{"name": "test", "cluster": cluster}],
        "users": [{"name": "test", "user": {"token": token}}],
        "contexts": [{"name": "test", "context": {"cluster": "test", "user": "test"}}],
        "current-context": "test",
    }
    (folder / "kubeconfig").write_text(json.dumps(config))
    kubectl = Kubectl(folder)
    with ExitStack() as stack:

        def start(program, *options):
            stack.enter_context(running(folder, program, program, *options))

        start(
            "etcd",
            "--unsafe-no-fsync",
            f"--listen-client-urls={store_url}",
            f"--advertise-client-urls={store_url}",
            f"--listen-peer-urls={peer_url}",
            f"--initial-advertise-peer-urls={peer_url}",
            f"--initial-cluster=default={peer_url}",
        )
        start(
            "kube-apiserver",
            f"--etcd-servers={store_url}",
            "--bind-address=127.0.0.1",
            "--advertise-address=127.0.0.1",
            "--endpoint-reconciler-type=none",
            f"--secure-port={port}",
            "--cert-dir=certs",
            "--token-auth-file=tokens.csv",
            "--authorization-mode=RBAC",
            "--service-cluster-ip-range=10.96.0.0/24",
            "--service-account-issuer=folkmoot-test",
            "--service-account-key-file=signing.key",
            "--service-account-signing-key-file=signing.key",
        )
        until(lambda: kubectl.attempt("get", "--raw=/livez").returncode == 0, "the API server", 120)
        start(
            "kube-controller-manager",
            "--kubeconfig=kubeconfig",
            "--secure-port=0",
            "--leader-elect=false",
            f"--controllers={CONTROLLERS}",
        )
        yield kubectl
