"""How each batch system takes, lists and cancels jobs."""

from .base import BatchSystem
from .htcondor import HTCondor
from .lsf import LSF
from .pbs import PBS
from .sge import GridEngine
from .slurm import Slurm

SYSTEMS: dict[str, BatchSystem] = {
    "slurm": Slurm(),
    "pbs": PBS(),
    "sge": GridEngine(),
    "lsf": LSF(),
    "htcondor": HTCondor(),
}
