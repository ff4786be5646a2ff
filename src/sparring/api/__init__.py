"""What users extend: games, players, algorithms, spaces and the registry."""
