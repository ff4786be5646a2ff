"""StarCraft: Brood War through BWAPI 4.4."""
