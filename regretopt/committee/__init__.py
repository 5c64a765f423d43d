"""Several people's interviews, joined into one decision."""
