"""What particular games add to reports."""
