// The Mach 3 tunnel: 3 x 1, with a step of height 0.2 from x = 0.6.
h = 1 / 42;
Point(1) = {0, 0, 0, h};
Point(2) = {0.6, 0, 0, h};
Point(3) = {0.6, 0.2, 0, h / 2};
Point(4) = {3, 0.2, 0, 1.2 * h};
Point(5) = {3, 1, 0, 1.2 * h};
Point(6) = {0, 1, 0, h};
For i In {1 : 6}
  Line(i) = {i, i % 6 + 1};
EndFor
Curve Loop(1) = {1 : 6};
Plane Surface(1) = {1};

Physical Curve("inlet") = {6};
Physical Curve("outlet") = {4};
Physical Curve("wall") = {1, 2, 3, 5};
Physical Surface("fluid") = {1};
