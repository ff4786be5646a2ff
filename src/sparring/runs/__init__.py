"""The folders in which runs and sweeps are kept."""
