"""Hatch's hook that builds the jars and puts them into the wheel."""

from __future__ import annotations

import os
import subprocess
import sysconfig
from pathlib import Path
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface


# The number of its type parameters varies between releases of hatchling.
class BuildJars(BuildHookInterface):  # type: ignore[type-arg]
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        root = Path(self.root)
        subprocess.run([root / "gradlew", "--no-daemon", "dist"], check=True)
        for jar in root.glob(f"build/dist/*-{self.metadata.version}.jar"):
            build_data["force_include"][str(jar)] = f"sluice_spark/jars/{jar.name}"
        platforms = sysconfig.get_platform().replace("-", "_").replace(".", "_")
        if "ORG_GRADLE_PROJECT_release" in os.environ:
            others = [] if platforms.startswith("linux") else [platforms]
            platforms = ".".join([*others, "manylinux_2_28_aarch64", "manylinux_2_28_x86_64"])
        build_data.update(pure_python=False, tag=f"py3-none-{platforms}")
