"""Training many settings over many seeds."""
