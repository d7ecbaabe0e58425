"""Telling from the environment whether this process is one of several ranks, without loading MPI."""

import os
from typing import NamedTuple

# An mpiexec inside a Slurm job sees Slurm's variables too, so its own come first.
_VARIABLES = (
    ("OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE"),
    ("PMI_RANK", "PMI_SIZE"),
    ("MV2_COMM_WORLD_RANK", "MV2_COMM_WORLD_SIZE"),
    ("SLURM_PROCID", "SLURM_STEP_NUM_TASKS"),
)
SEPARATE_RUNS = "To make each process a run of its own, set FEMGPU_MPI=0."


class Launched(NamedTuple):
    rank: int = 0
    size: int = 1


def launched() -> Launched:
    if os.environ.get("FEMGPU_MPI") != "0":
        for names in _VARIABLES:
            rank, size = (os.environ.get(name, "") for name in names)
            if rank.isdecimal() and size.isdecimal():
                return Launched(int(rank), int(size))
    return Launched()
