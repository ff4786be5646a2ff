"""The fighting game: a compiled twin of mk.js."""
