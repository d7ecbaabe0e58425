"""Compressible flow of a perfect gas, in variables scaled by a reference density and pressure."""
