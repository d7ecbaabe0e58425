// A 60 x 60 x 30 mm block, in metres, with a round patch of radius 8 mm in the middle of its top.
SetFactory("OpenCASCADE");
a = 0.03; height = 0.03; radius = 0.008; e = 1e-5;
Box(1) = {-a, -a, 0, 2 * a, 2 * a, height};
Disk(7) = {0, 0, height, radius};
BooleanFragments{Volume{1}; Delete;}{Surface{7}; Delete;}

indenter() = Surface In BoundingBox{-2 * radius, -2 * radius, e, 2 * radius, 2 * radius, 1};
top() = Surface In BoundingBox{-1, -1, height - e, 1, 1, 1};
bottom() = Surface In BoundingBox{-1, -1, -1, 1, 1, e};
sides() = Surface{:};
sides() -= {top(), bottom()};
top() -= {indenter()};

Field[1] = Distance; Field[1].SurfacesList = {indenter()}; Field[1].Sampling = 40;
Field[2] = MathEval; Field[2].F = "0.0018 + 0.14 * F1";
Background Field = 2;
Mesh.MeshSizeExtendFromBoundary = 0;
Mesh.OptimizeThreshold = 0.45;

Physical Surface("indenter") = {indenter()};
Physical Surface("top") = {top()};
Physical Surface("bottom") = {bottom()};
Physical Surface("sides") = {sides()};
Physical Volume("body") = {1};
