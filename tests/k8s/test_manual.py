import subprocess

import pytest

from tests.docs.pages import ROOT, block_with

pytestmark = [pytest.mark.k8s, pytest.mark.timeout(300)]

PAGE = "docs/kubernetes.md"


def secrets_used(workloads):
    """Each as its name and a key, or no key where a container takes them all."""
    for workload in workloads:
        for container in workload["spec"]["template"]["spec"]["containers"]:
            sources = [one.get("valueFrom", {}).get("secretKeyRef") for one in container.get("env", ())]
            sources += [one.get("secretRef") for one in container.get("envFrom", ())]
            yield from ((source["name"], source.get("key")) for source in sources if source)


def test_the_manuals_commands_make_every_secret_that_a_pod_refers_to(kubectl, applied, tmp_path):
    (tmp_path / "k8s").symlink_to(ROOT / "k8s")
    (tmp_path / "deploy").mkdir()
    (tmp_path / "deploy/kustomization.yaml").write_text(block_with(PAGE, "configMapGenerator"))
    (tmp_path / "deploy/folkmoot.yaml").write_text("retention_days: 7\n")

    def made_by(words):
        subprocess.run(["bash", "-ec", block_with(PAGE, words)], cwd=tmp_path, env=kubectl.env, check=True)
        secrets = kubectl.get("secrets", "folkmoot")
        return {(secret["metadata"]["name"], key) for secret in secrets for key in (None, *secret["data"])}

    made = made_by("-k deploy")
    used = set(secrets_used(kubectl.get("deployments,statefulsets", "folkmoot")))
    assert ("folkmoot-credentials", "redis") in used and used <= made

    kubectl("delete", "secret", "folkmoot-credentials", "--namespace=folkmoot")
    made = made_by("generic folkmoot-servers")
    used = set(secrets_used(kubectl.get("deployments", applied("overlays/managed"))))
    assert ("folkmoot-servers", None) in used and used <= made
