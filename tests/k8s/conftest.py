import json
import os
from functools import cache
from pathlib import Path

import pytest

from tests.docs.pages import block_with
from tests.k8s.control_plane import control_plane

ROOT = Path(__file__).parents[2]


def stand_in(kind):
    """KEDA's own definitions are not at hand, so the API server takes any fields in these."""
    plural, schema = f"{kind.lower()}s", {"type": "object", "x-kubernetes-preserve-unknown-fields": True}
    version = {"name": "v1alpha1", "served": True, "storage": True, "schema": {"openAPIV3Schema": schema}}
    names = {"kind": kind, "plural": plural}
    return {
        "apiVersion": "apiextensions.k8s.io/v1",
        "kind": "CustomResourceDefinition",
        "metadata": {"name": f"{plural}.keda.sh"},
        "spec": {"group": "keda.sh", "scope": "Namespaced", "names": names, "versions": [version]},
    }


@pytest.fixture(scope="session")
def kubectl(tmp_path_factory):
    with control_plane(tmp_path_factory.mktemp("k8s")) as kubectl:
        for kind in ("ScaledObject", "TriggerAuthentication"):
            kubectl("create", "--filename=-", input=json.dumps(stand_in(kind)))
        kubectl("wait", "--for=condition=Established", "crd", "--all")
        yield kubectl


@pytest.fixture(scope="session")
def applied(kubectl, tmp_path_factory):
    """Applies a variant through the manual's overlay, and gives its namespace. A warning fails it."""

    @cache
    def apply(variant):
        folder, namespace = tmp_path_factory.mktemp("overlay"), variant.rpartition("/")[2]
        documented = block_with("docs/kubernetes.md", "configMapGenerator")
        overlay = documented.replace("../k8s/base", os.path.relpath(ROOT / "k8s" / variant, folder))
        (folder / "folkmoot.yaml").write_text("retention_days: 7\n")
        (folder / "kustomization.yaml").write_text(f"{overlay}namespace: {namespace}\n")
        kubectl("apply", "--server-side", "--validate=strict", "--warnings-as-errors", "--kustomize", folder)
        return namespace

    return apply
