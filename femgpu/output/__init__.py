"""The output folder: writing it, reading it back, and drawing it."""
