"""Compiled versions of the algorithms' and networks' PyTorch code. Tests compare each with its original."""
