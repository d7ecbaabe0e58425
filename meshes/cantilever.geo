// A 1 x 0.1 x 0.1 m beam along x.
SetFactory("OpenCASCADE");
Box(1) = {0, 0, 0, 1, 0.1, 0.1};
MeshSize{:} = 0.021;
Mesh.OptimizeThreshold = 0.45;

Physical Surface("fixed") = {1};
Physical Surface("tip") = {2};
Physical Surface("sides") = {3 : 6};
Physical Volume("body") = {1};
