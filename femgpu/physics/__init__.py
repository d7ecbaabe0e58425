"""Pointwise functions: values in, values out. Nothing here knows a strategy, a back end or a rank."""
