"""The report of each kind of folder."""
