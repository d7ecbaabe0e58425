"""Meshes: reading, checking, generating, refining and writing."""

from femgpu.mesh.cells import CELL_TYPES, FACE_TYPES, CellType
from femgpu.mesh.mesh import ByType, Mesh

__all__ = ["CELL_TYPES", "FACE_TYPES", "ByType", "CellType", "Mesh"]
