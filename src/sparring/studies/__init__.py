"""The two theses' studies, each with its grid, claims and page."""
