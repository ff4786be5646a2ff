"""Learners and players. They know the game interface and no particular game."""
