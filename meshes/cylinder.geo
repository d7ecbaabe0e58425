// A cylinder of diameter 1 about the origin: stretched quads at the wall, triangles beyond.
// The lower half mirrors the upper, so that a symmetric flow has no lift.
radii[] = {0.5, 0.9, 30};
Point(1) = {0, 0, 0};
For i In {0 : 2}
  Point(2 * i + 2) = {radii[i], 0, 0};
  Point(2 * i + 3) = {-radii[i], 0, 0};
  Circle(2 * i + 1) = {2 * i + 2, 1, 2 * i + 3};
  Circle(2 * i + 2) = {2 * i + 3, 1, 2 * i + 2};
EndFor
For i In {0 : 3}
  Line(7 + i) = {i + 2, i + 4};
EndFor
Curve Loop(1) = {7, 3, -8, -1}; Plane Surface(1) = {1};
Curve Loop(2) = {8, 4, -7, -2}; Plane Surface(2) = {2};
Curve Loop(3) = {9, 5, -10, -3}; Plane Surface(3) = {3};
Curve Loop(4) = {10, 6, -9, -4}; Plane Surface(4) = {4};

Transfinite Curve{1 : 4} = 49;
Transfinite Curve{7, 8} = 17 Using Progression 1.13;
Transfinite Surface{1, 2};
Recombine Surface{1, 2};
Periodic Surface{4} = {3} Rotate {{1, 0, 0}, {0, 0, 0}, Pi};

// Sizes grow with the radius, more slowly along the wake.
Field[1] = MathEval;
Field[1].F = "Min(0.14 * Sqrt(x^2 + y^2) - 0.066, 0.05 + 0.035 * Abs(x) + 0.1 * Abs(y) + 0.1 * (Abs(x) - x))";
Background Field = 1;
Mesh.MeshSizeMin = 0.05;
Mesh.MeshSizeExtendFromBoundary = 0;

Physical Curve("cylinder") = {1, 2};
Physical Curve("farfield") = {5, 6};
Physical Surface("fluid") = {1 : 4};
