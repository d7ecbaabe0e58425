"""Heat conduction: pointwise functions of edges, cells and nodes."""
