import re
from pathlib import Path
import numpy as np
from femgpu.mesh.formats.draft import Block, Draft


def read(path: Path) -> Draft:
    import meshio

    mesh = (meshio.vtu if path.suffix == ".vtu" else meshio.xdmf).read(str(path))
    blocks = [Block(re.sub(r"\d+$", "", b.type), b.data, np.arange(len(b.data))) for b in mesh.cells]
    return Draft(mesh.points, np.arange(len(mesh.points)), blocks)
