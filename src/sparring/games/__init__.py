"""Our own games: rules, rewards, observations and drawing."""
