"""Running one case on several MPI ranks. Importing this package, or `launcher`, loads no MPI."""
