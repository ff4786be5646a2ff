"""Finding and replaying a game's faults."""
