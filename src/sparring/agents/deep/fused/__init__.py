"""Compiled versions of what the algorithms and networks define in PyTorch. Tests hold each to its original."""
