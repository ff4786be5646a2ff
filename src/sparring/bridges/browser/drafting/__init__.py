"""Drafts a profile by watching what a page does."""
