"""Gmsh's element types. The corners come first at every order."""

from femgpu.errors import InputError

# For each shape, the number of nodes by type code: complete elements by rising order, then incomplete ones.
_NODES = {
    "vertex": {15: 1},
    "line": {1: 2, 8: 3, 26: 4, 27: 5, 28: 6, 62: 7, 63: 8, 64: 9, 65: 10, 66: 11},
    "triangle": {2: 3, 9: 6, 21: 10, 23: 15, 25: 21, 42: 28, 43: 36, 44: 45, 45: 55, 46: 66}
    | {20: 9, 22: 12, 24: 15},
    "quad": {3: 4, 10: 9, 36: 16, 37: 25, 38: 36, 47: 49, 48: 64, 49: 81, 50: 100, 51: 121}
    | {16: 8, 39: 12, 40: 16, 41: 20},
    "tetra": {4: 4, 11: 10, 29: 20, 30: 35, 31: 56, 71: 84, 72: 120, 73: 165, 74: 220, 75: 286}
    | {137: 16, 32: 22, 33: 28},
    "hexahedron": {5: 8, 12: 27, 92: 64, 93: 125, 94: 216, 95: 343, 96: 512, 97: 729, 98: 1000}
    | {17: 20, 99: 32, 100: 44, 101: 56},
    "wedge": {6: 6, 13: 18, 90: 40, 91: 75, 106: 126, 107: 196, 108: 288, 109: 405, 110: 550}
    | {18: 15, 111: 24, 112: 33, 113: 42},
    "pyramid": {7: 5, 14: 14, 118: 30, 119: 55, 120: 91, 121: 140, 122: 204, 123: 285, 124: 385}
    | {19: 13, 125: 21, 126: 29, 127: 37},
}
TYPES = {code: (kind, count) for kind, counts in _NODES.items() for code, count in counts.items()}
FIRST_ORDER = {kind: next(iter(counts)) for kind, counts in _NODES.items()}


def element_type(code: int) -> tuple[str, int]:
    """The shape and the number of nodes."""
    if code not in TYPES:
        raise InputError(f"Gmsh element type {code} is not supported. Save with Mesh.ElementOrder = 1.")
    return TYPES[code]
