"""The language of rules and expressions."""
