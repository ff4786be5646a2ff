"""The commands that span experiments, reports and studies."""
