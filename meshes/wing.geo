// A swept, tapered half-wing with a 10% biconvex section. The span runs along y and lift along z.
SetFactory("OpenCASCADE");
span = 1.2;
For i In {0 : 1}
  chord = 1 - 0.5 * i; x = i * span * Tan(Pi / 6); y = i * span;
  Point(4 * i + 1) = {x, y, 0};
  Point(4 * i + 2) = {x + chord / 2, y, 0.05 * chord};
  Point(4 * i + 3) = {x + chord, y, 0};
  Point(4 * i + 4) = {x + chord / 2, y, -0.05 * chord};
  Spline(2 * i + 1) = {4 * i + 1, 4 * i + 2, 4 * i + 3};
  Spline(2 * i + 2) = {4 * i + 3, 4 * i + 4, 4 * i + 1};
  Wire(i + 1) = {2 * i + 1, 2 * i + 2};
EndFor
Ruled ThruSections(1) = {1, 2};
Sphere(2) = {0.5, 0, 0, 8, -Pi / 2, Pi / 2, Pi};
BooleanDifference(3) = {Volume{2}; Delete;}{Volume{1}; Delete;};

wing() = Surface In BoundingBox{-1, -1, -1, 2, 2, 1};
symmetry() = Surface In BoundingBox{-9, -0.01, -9, 9, 0.01, 9};
farfield() = Abs(Boundary{Volume{3};});
farfield() -= {wing(), symmetry()};

Field[1] = Distance; Field[1].SurfacesList = {wing()}; Field[1].Sampling = 80;
Field[2] = MathEval; Field[2].F = "0.044 + 0.3 * F1";
Background Field = 2;
Mesh.MeshSizeExtendFromBoundary = 0;
Mesh.OptimizeThreshold = 0.45;

Physical Surface("wing") = {wing()};
Physical Surface("symmetry") = {symmetry()};
Physical Surface("farfield") = {farfield()};
Physical Volume("fluid") = {3};
