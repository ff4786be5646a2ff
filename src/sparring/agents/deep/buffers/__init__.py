"""Collecting experience, and estimating returns from it."""
