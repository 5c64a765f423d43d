"""Interviews: a log of events, from which questions, recommendations and stop rules are derived."""
