"""Export one small mesh in each of Gmsh's formats: run it in this folder, with the gmsh package."""

import gmsh

gmsh.initialize()
shapes, mesh = gmsh.model.occ, gmsh.model.mesh
shapes.addBox(0, 0, 0, 2, 1, 1)
inner = shapes.addPoint(0.7, 0.5, 0.5)
shapes.synchronize()
mesh.embed(0, [inner], 3, 1)
gmsh.model.addPhysicalGroup(3, [1], 1, "acier trempé")
gmsh.model.addPhysicalGroup(2, [1], 1, "left")
gmsh.option.setNumber("Mesh.MeshSizeMin", 3)
mesh.generate(3)


def export(name, **options):
    for option, value in options.items():
        gmsh.option.setNumber(f"Mesh.{option}", value)
    gmsh.write(name)


export("text_42.msh", MshFileVersion=4.2)
export("box.mesh")
export("box.med")
export("free.bdf", BdfFieldFormat=0)
export("large.bdf", BdfFieldFormat=2)
export("binary.vtk", Binary=1)
export("binary_42.msh")
export("parametric_binary_22.msh", MshFileVersion=2.2, SaveParametric=1)
mesh.setOrder(2)
export("second_order.inp", Binary=0)
export("second_order.su2")
export("second_order.bdf", BdfFieldFormat=1)
mesh.setOrder(1)
mesh.partition(2)
export("partitioned_binary_41.msh", MshFileVersion=4.1, Binary=1)
