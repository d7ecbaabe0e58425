"""Meshes: reading, checking, generating, refining and writing."""

from femgpu.mesh.boxes import generate
from femgpu.mesh.cells import CELL_TYPES, FACE_TYPES, CellType
from femgpu.mesh.checking import make_mesh
from femgpu.mesh.measures import cell_measures
from femgpu.mesh.mesh import ByType, Mesh
from femgpu.mesh.quality import cell_quality
from femgpu.mesh.reading import read_mesh
from femgpu.mesh.refinement import refine
from femgpu.mesh.writing import write_mesh

__all__ = [
    "CELL_TYPES",
    "FACE_TYPES",
    "ByType",
    "CellType",
    "Mesh",
    "cell_measures",
    "cell_quality",
    "generate",
    "make_mesh",
    "read_mesh",
    "refine",
    "write_mesh",
]
