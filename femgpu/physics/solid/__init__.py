"""Total-Lagrangian solids, as pointwise functions."""
