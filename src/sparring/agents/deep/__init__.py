"""Learners that keep a neural network. PyTorch is imported only when one is made."""
