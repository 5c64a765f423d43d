"""Master problems: methods that find the set with the least regret against the known witnesses."""
