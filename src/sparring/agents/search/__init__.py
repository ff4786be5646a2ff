"""Tree search, and AlphaZero."""
