// A quarter of a bar of radius 3.2 mm and length 32.4 mm, in metres, standing on the wall z = 0.
SetFactory("OpenCASCADE");
height = 0.0324; e = 1e-5;
Cylinder(1) = {0, 0, 0, 0, 0, height, 0.0032, Pi / 2};
MeshSize{:} = 0.0009;
Mesh.OptimizeThreshold = 0.45;

Physical Surface("wall") = Surface In BoundingBox{-1, -1, -1, 1, 1, e};
Physical Surface("top") = Surface In BoundingBox{-1, -1, height - e, 1, 1, 1};
Physical Surface("symx") = Surface In BoundingBox{-1, -1, -1, e, 1, 1};
Physical Surface("symy") = Surface In BoundingBox{-1, -1, -1, 1, e, 1};
Physical Surface("side") = {1};
Physical Volume("body") = {1};
