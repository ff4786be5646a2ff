"""Wrappers around a game: seating opponents, timing and reward shaping."""
