"""AFLR's UGRID, through meshio. The name tells the encoding, as in wing.lb8.ugrid."""

from pathlib import Path

from femgpu.mesh.formats.draft import Draft
from femgpu.mesh.formats.foreign import Converted, guarded, meshio


def read(path: Path) -> Draft:
    with guarded("UGRID"), path.open("rb") as file:
        ugrid = meshio().ugrid._ugrid
        encoding = ugrid.determine_file_type(path.name.lower())
        if encoding["type"] == "ascii":  # meshio would round the coordinates to single precision
            encoding = encoding | {"float_type": "f8", "int_type": "i8"}
        return Converted(ugrid.read_buffer(file, encoding), first_id=1).labelled("ugrid:ref")
