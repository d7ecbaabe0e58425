"""Kernels as data: run Python once on symbolic values, and hand the record to a back end."""
