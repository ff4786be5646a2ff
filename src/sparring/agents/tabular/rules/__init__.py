"""The update rules, in compiled code."""
