"""Learners that keep one value for each state and action."""
