"""Turns a run folder into pages, workbooks and animations."""
