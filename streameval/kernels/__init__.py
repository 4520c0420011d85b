"""What the Numba kernels share. Each kernel itself lives beside its caller."""
