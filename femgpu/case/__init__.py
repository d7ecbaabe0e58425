"""Case files: their tables, reading them, and checking them against a mesh."""

from femgpu.case.common import Case, Output, Run
from femgpu.case.expressions import evaluate
from femgpu.case.flow import FlowBoundary, FlowCase
from femgpu.case.groups import EVERY_OTHER, boundary_faces, boundary_nodes, check_case, material_cells
from femgpu.case.heat import HeatBoundary, HeatCase, HeatMaterial
from femgpu.case.load import load_case
from femgpu.case.solid import SolidBoundary, SolidCase, SolidMaterial

__all__ = [
    "EVERY_OTHER",
    "Case",
    "FlowBoundary",
    "FlowCase",
    "HeatBoundary",
    "HeatCase",
    "HeatMaterial",
    "Output",
    "Run",
    "SolidBoundary",
    "SolidCase",
    "SolidMaterial",
    "boundary_faces",
    "boundary_nodes",
    "check_case",
    "evaluate",
    "load_case",
    "material_cells",
]
