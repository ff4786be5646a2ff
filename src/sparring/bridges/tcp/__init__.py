"""The 2019 thesis's game-server protocol: a server for our games, and a client that is a game."""
