"""Running jobs in threads, in processes or on Ray."""
