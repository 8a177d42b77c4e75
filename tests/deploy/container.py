"""The image without a container engine: its files in a chroot, with its user, variables and command."""

import json
import os
import re
import shutil
import tempfile
from contextlib import AbstractContextManager
from dataclasses import dataclass
from pathlib import Path

from fleet.rig import DEPLOY, SHAPEGATE, Replica, run, serving

DOCKERFILE = DEPLOY / "docker/Dockerfile"


class Image:
    def __init__(self, files: Path) -> None:
        run(DEPLOY / "docker/assemble", SHAPEGATE, files)
        self.files = files
        self._last_stage = DOCKERFILE.read_text().rpartition("\nFROM ")[2]
        self.env = dict(line.split("=") for line in self._said("ENV"))
        [self.user] = self._said("USER")
        [self.entrypoint] = map(json.loads, self._said("ENTRYPOINT"))
        [self.command] = map(json.loads, self._said("CMD"))
        self.proxy_port, self.admin_port = (
            int(self.env[name].rpartition(":")[2]) for name in ("SHAPEGATE_LISTEN", "SHAPEGATE_ADMIN")
        )

    def _said(self, instruction: str) -> list[str]:
        return re.findall(rf"^{instruction} (.*)", self._last_stage, re.MULTILINE)

    def container(self, root: Path) -> "Container":
        shutil.copytree(self.files, root, copy_function=os.link)
        root.chmod(0o755)
        container = Container(self, root)
        for path in re.findall(rf"--chown={self.user} \S+ (\S+)", self._last_stage):
            container.mount_empty(path)
        return container


@dataclass
class Container:
    image: Image
    root: Path

    def folder(self, path: str) -> Path:
        folder = self.root / path.lstrip("/")
        folder.mkdir(parents=True, exist_ok=True)
        return folder

    def mount_empty(self, path: str) -> None:
        os.chown(self.folder(path), *map(int, self.image.user.split(":")))

    def mount(self, path: str, files: dict[str, bytes], mode: int = 0o644) -> None:
        """Writes or updates a volume as the kubelet does, by turning one link to a new folder."""
        volume = self.folder(path)
        version = Path(tempfile.mkdtemp(prefix="..", dir=volume))
        version.chmod(0o755)
        for name, content in files.items():
            (version / name).write_bytes(content)
            (version / name).chmod(mode)
            os.chown(version / name, 0, int(self.image.user.partition(":")[2]))
        (volume / "..next").symlink_to(version.name)
        (volume / "..next").replace(volume / "..data")
        for name in files:
            if not (volume / name).is_symlink():
                (volume / name).unlink(missing_ok=True)
                (volume / name).symlink_to(f"..data/{name}")

    def run(self, *args: str) -> str:
        return run(*self._command(list(args)), env=self._env({}))

    def serving(self, env: dict[str, str], args: list[str] | None = None) -> AbstractContextManager[Replica]:
        command = self._command(args or self.image.command)
        return serving(*command, env=self._env(env), log=self.root.with_suffix(".log"))

    def _command(self, args: list[str]) -> list[str]:
        return [
            "/usr/sbin/chroot",
            f"--userspec={self.image.user}",
            str(self.root),
            *self.image.entrypoint,
            *args,
        ]

    def _env(self, more: dict[str, str]) -> dict[str, str]:
        """The ports alone differ, since this machine's may be taken."""
        free = {
            name: re.sub(r"\d+$", "0", self.image.env[name])
            for name in ("SHAPEGATE_LISTEN", "SHAPEGATE_ADMIN")
        }
        return self.image.env | free | more
