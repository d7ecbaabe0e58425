// A 1 x 0.05 tube, with a line of nodes on the diaphragm at x = 0.5.
SetFactory("OpenCASCADE");
Rectangle(1) = {0, 0, 0, 0.5, 0.05};
Rectangle(2) = {0.5, 0, 0, 0.5, 0.05};
Coherence;
Mesh.MeshSizeMax = 0.005;

e = 1e-5;
Physical Curve("ends") = {Curve In BoundingBox{-e, -1, -1, e, 1, 1}, Curve In BoundingBox{1 - e, -1, -1, 2, 1, 1}};
Physical Curve("sides") = {Curve In BoundingBox{-1, -1, -1, 2, e, 1}, Curve In BoundingBox{-1, 0.05 - e, -1, 2, 1, 1}};
Physical Surface("fluid") = {1, 2};
