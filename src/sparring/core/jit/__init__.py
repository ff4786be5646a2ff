"""Compilation with Numba."""
