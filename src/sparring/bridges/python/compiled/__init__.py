"""Compiles a user's plain class, as `@sparring.compiled` asks."""
