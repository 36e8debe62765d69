"""Grid Engine: see qsub(1), qstat(1) and queue_conf(5)."""

import math
import re
from collections.abc import Sequence
from typing import Any, ClassVar

from dask.utils import parse_bytes

from .base import Phase, System


class GridEngine(System):
    jobqueue_class = "SGECluster"
    accepted = r"(?:Your job |^(?=\d+$))(\d+)"
    temporary = r"jobs are allowed per|unable to (contact|send)|commlib|failed receiving gdi"
    line = r"^\s*(\d+)(?:\s+\S+){3}\s+(\w+)"
    phases: ClassVar = {
        Phase.ENDED: r"E\w*",  # it would wait for ever
        Phase.SUSPENDED: r"\w*[sST]\w*",
        Phase.RUNNING: r"d?h?R?[rt]",
    }

    def adjusted(self, settings: dict[str, Any]) -> dict[str, Any]:
        """Asks for the cores, the memory and the shell, unless the profile has its own way."""
        own = list(settings.get("job_extra_directives") or [])
        skipped = settings.get("job_directives_skip") or []
        said = " ".join(map(str, [*own, *skipped, settings.get("resource_spec")]))
        cores = settings["cores"]
        megabytes = math.ceil(parse_bytes(settings["memory"]) / cores / 2**20)
        needed = {
            r"-S\b": "-S /bin/bash",  # a posix_compliant queue ignores the script's first line
            r"mem|rss|h_data|\bmf=|\bvf=|virtual_free": f"-l mem_free={megabytes}M",  # for a slot
            **({r"-pe\b": f"-pe smp {cores}"} if cores > 1 else {}),
        }
        added = [line for pattern, line in needed.items() if not re.search(pattern, said)]
        return settings | {"job_extra_directives": [*added, *own]}

    def list_command(self, numbers: Sequence[str], cluster: str, user: str) -> list[str]:
        return ["qstat", "-u", user, "-s", "prs"]  # -s overrides a default in .sge_qstat
