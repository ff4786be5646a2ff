"""The 2015 maze study."""
