"""Meshes: reading, checking, generating, refining and writing."""

from femgpu.mesh.boxes import generate
from femgpu.mesh.cells import CELL_TYPES, FACE_TYPES, CellType
from femgpu.mesh.checking import make_mesh
from femgpu.mesh.measures import cell_measures
from femgpu.mesh.mesh import ByType, Mesh
from femgpu.mesh.reading import read_mesh

__all__ = [
    "CELL_TYPES",
    "FACE_TYPES",
    "ByType",
    "CellType",
    "Mesh",
    "cell_measures",
    "generate",
    "make_mesh",
    "read_mesh",
]
