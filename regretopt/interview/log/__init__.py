"""The event log of an interview: its events, and the statements that they make."""
