"""Playing without learning: the match runner and evaluation."""
