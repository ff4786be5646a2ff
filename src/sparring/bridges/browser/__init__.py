"""HTML5 games in a real Chromium, on a stepped clock."""
