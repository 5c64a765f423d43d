"""Learning from everyone who has answered."""
