"""Grid Engine: see qsub(1), qstat(1) and queue_conf(5)."""

import math
import re
from collections.abc import Sequence
from typing import Any, ClassVar

from dask.utils import parse_bytes

from .base import BatchSystem, Phase


class GridEngine(BatchSystem):
    jobqueue_class = "SGECluster"
    submitted_pattern = r"(?:Your job |^(?=\d+$))(\d+)"
    temporary_pattern = (
        r"jobs are allowed per|unable to (contact|send)|commlib|failed receiving gdi"
    )
    listed_pattern = r"^\s*(\d+)(?:\s+\S+){3}\s+(\w+)"
    phase_patterns: ClassVar = {
        Phase.ENDED: r"E\w*",  # it would wait for ever
        Phase.SUSPENDED: r"\w*[sST]\w*",
        Phase.RUNNING: r"d?h?R?[rt]",
    }

    def complete_settings(self, settings: dict[str, Any]) -> dict[str, Any]:
        """Ask for the shell, the memory and the cores, unless the profile has its own way."""
        directives = list(settings.get("job_extra_directives") or [])
        skipped = settings.get("job_directives_skip") or []
        written = " ".join(map(str, [*directives, *skipped, settings.get("resource_spec")]))
        cores = settings["cores"]
        megabytes_per_slot = math.ceil(parse_bytes(settings["memory"]) / cores / 2**20)
        added = []
        if not re.search(r"-S\b", written):
            added.append("-S /bin/bash")  # a posix_compliant queue ignores the script's first line
        if not re.search(r"mem|rss|h_data|\bmf=|\bvf=|virtual_free", written):
            added.append(f"-l mem_free={megabytes_per_slot}M")
        if cores > 1 and not re.search(r"-pe\b", written):
            added.append(f"-pe smp {cores}")
        return settings | {"job_extra_directives": [*added, *directives]}

    def list_command(self, numbers: Sequence[str], cluster: str, user: str) -> list[str]:
        return ["qstat", "-u", user, "-s", "prs"]  # -s overrides a default in .sge_qstat
