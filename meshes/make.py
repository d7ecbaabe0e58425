"""Mesh the .geo files given, or all of those beside this script. Needs `pip install gmsh`."""

import sys
from pathlib import Path

import gmsh


def make(script: Path) -> None:
    gmsh.initialize(readConfigFiles=False)
    gmsh.option.setNumber("General.Verbosity", 2)
    gmsh.option.setNumber("Mesh.MshFileVersion", 4.1)
    gmsh.open(str(script))
    gmsh.model.mesh.generate(gmsh.model.getDimension())
    gmsh.write(str(script.with_suffix(".msh")))
    gmsh.finalize()


if __name__ == "__main__":
    for script in sys.argv[1:] or sorted(Path(__file__).parent.glob("*.geo")):
        make(Path(script))
