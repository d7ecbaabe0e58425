// A 60 x 40 x 5 mm plate with five fins 4 mm thick and 25 mm high, in metres, on a 20 mm square chip.
SetFactory("OpenCASCADE");
e = 1e-5;
Box(1) = {0, 0, 0, 0.06, 0.04, 0.005};
For i In {0 : 4}
  Box(i + 2) = {0.014 * i, 0, 0.005, 0.004, 0.04, 0.025};
EndFor
BooleanUnion(7) = {Volume{1}; Delete;}{Volume{2 : 6}; Delete;};
Rectangle(100) = {0.02, 0.01, 0, 0.02, 0.02};
BooleanFragments{Volume{7}; Delete;}{Surface{100}; Delete;}
MeshSize{:} = 0.003;
Mesh.OptimizeThreshold = 0.45;

chip() = Surface In BoundingBox{0.01, e, -1, 0.05, 0.04 - e, e};
base() = Surface In BoundingBox{-1, -1, -1, 1, 1, e};
fins() = Surface{:};
fins() -= {base()};
base() -= {chip()};

Physical Surface("chip") = {chip()};
Physical Surface("base") = {base()};
Physical Surface("fins") = {fins()};
Physical Volume("body") = Volume{:};
