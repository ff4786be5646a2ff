"""The deep algorithms, one to a file."""
