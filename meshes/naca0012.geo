// NACA 0012 of chord 1, nose at the origin. The last coefficient, -0.1036, closes the trailing edge.
n = 100;
For i In {0 : 2 * n - 1}
  x = (1 + Cos(Pi * i / n)) / 2;
  y = 0.6 * (0.2969 * Sqrt(x) - 0.126 * x - 0.3516 * x^2 + 0.2843 * x^3 - 0.1036 * x^4);
  Point(i + 1) = {x, (i == 0) ? 0 : (i < n) ? y : -y, 0};
EndFor
Spline(1) = {1 : n + 1};
Spline(2) = {n + 1 : 2 * n, 1};

radius = 25;
Point(1000) = {0.5, 0, 0};
Point(1001) = {0.5 + radius, 0, 0};
Point(1002) = {0.5 - radius, 0, 0};
Circle(3) = {1001, 1000, 1002};
Circle(4) = {1002, 1000, 1001};
Curve Loop(1) = {3, 4};
Curve Loop(2) = {1, 2};
Plane Surface(1) = {1, 2};

// Sizes grow from the surface, and from finer spots at the two edges.
Field[1] = Distance; Field[1].CurvesList = {1, 2}; Field[1].Sampling = 400;
Field[2] = Distance; Field[2].PointsList = {1, n + 1};
Field[3] = MathEval; Field[3].F = "Min(0.011 + 0.115 * F1, 0.003 + 0.125 * F2)";
Background Field = 3;
Mesh.MeshSizeExtendFromBoundary = 0;

Physical Curve("airfoil") = {1, 2};
Physical Curve("farfield") = {3, 4};
Physical Surface("fluid") = {1};
