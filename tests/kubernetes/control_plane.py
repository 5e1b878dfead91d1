"""A real API server and etcd on loopback, with no kubelet and no controllers."""

import json
import os
import secrets
import subprocess
from pathlib import Path
from typing import Any

from tests.cli.program import ROOT, eventually, free_ports

CHART = ROOT / "config/kubernetes"
NAMESPACE = "fabric"


class ControlPlane:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.port, client, peer = free_ports(3)
        self.url = f"https://127.0.0.1:{self.port}"
        self.ca_file = folder / "apiserver.crt"
        token = secrets.token_hex()
        (folder / "tokens").write_text(f"{token},admin,admin,system:masters\n")
        self._run("openssl", "genrsa", "-out", "accounts.key", "2048")
        self._etcd = self._start(
            f"etcd --unsafe-no-fsync --listen-client-urls http://127.0.0.1:{client}"
            f" --advertise-client-urls http://127.0.0.1:{client}"
            f" --listen-peer-urls http://127.0.0.1:{peer}"
        )
        self.server = self._start(
            f"kube-apiserver --etcd-servers http://127.0.0.1:{client} --cert-dir ."
            f" --bind-address 127.0.0.1 --advertise-address 127.0.0.1 --secure-port {self.port}"
            " --endpoint-reconciler-type none --service-cluster-ip-range 10.96.0.0/24"
            " --token-auth-file tokens --authorization-mode RBAC --allow-privileged"
            " --service-account-issuer https://localhost --service-account-key-file accounts.key"
            " --service-account-signing-key-file accounts.key"
        )
        cluster = {"server": self.url, "certificate-authority": str(self.ca_file)}
        config = {
            "apiVersion": "v1",
            "kind": "Config",
            "clusters": [{"name": "test", "cluster": cluster}],
            "users": [{"name": "test", "user": {"token": token}}],
            "contexts": [{"name": "test", "context": {"cluster": "test", "user": "test"}}],
            "current-context": "test",
        }
        (folder / "kubeconfig").write_text(json.dumps(config))

    def wait(self) -> None:
        def is_ready() -> bool:
            try:
                return bool(
                    self.kubectl("get", "--raw", "/readyz") and self.get("namespace/default")
                )
            except RuntimeError:
                return False

        eventually(is_ready, seconds=300)

    def close(self) -> None:
        for process in (self.server, self._etcd):
            process.kill()
            process.wait()

    def kubectl(self, *arguments: object, stdin: Any = None) -> str:
        return self._run("kubectl", *arguments, stdin=json.dumps(stdin))

    def get(self, *what: str) -> Any:
        return json.loads(self.kubectl("get", *what, "--output", "json"))

    def install(self, *settings: str, values: Path = CHART / "values.yaml") -> None:
        options = [f"--set={one}" for one in ("image.repository=ibmedic", *settings)]
        self._run(
            "helm",
            "upgrade",
            "--install",
            "--create-namespace",
            "--namespace",
            NAMESPACE,
            "ibmedic",
            CHART,
            f"--values={values}",
            *options,
        )

    def collectors_token(self) -> str:
        return self.kubectl("create", "token", "ibmedic-collector", "--namespace", NAMESPACE)

    def _run(self, *command: object, stdin: str = "") -> str:
        variables = {
            "PATH": os.environ["PATH"],
            "HOME": str(self.folder),
            "KUBECONFIG": str(self.folder / "kubeconfig"),
        }
        done = subprocess.run(
            list(map(str, command)),
            cwd=self.folder,
            env=variables,
            input=stdin,
            capture_output=True,
            text=True,
            timeout=120,
        )
        if done.returncode != 0:
            raise RuntimeError(f"{command}: {done.stderr}")
        return done.stdout

    def _start(self, command: str) -> subprocess.Popen[bytes]:
        words = command.split()
        with (self.folder / f"{words[0]}.log").open("wb") as log:
            return subprocess.Popen(
                ["setpriv", "--pdeathsig", "KILL", *words], cwd=self.folder, stdout=log, stderr=log
            )
