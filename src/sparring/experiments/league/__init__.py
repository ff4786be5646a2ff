"""Self-play with exploiters."""
