"""Mazes of cells."""
