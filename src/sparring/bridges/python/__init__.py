"""Games written in Python: Gymnasium, PettingZoo and plain classes."""
