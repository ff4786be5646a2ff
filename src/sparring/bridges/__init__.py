"""Adapts external games to the `Game` interface, and serves our games over TCP."""
