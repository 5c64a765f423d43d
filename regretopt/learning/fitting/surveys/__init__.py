"""Choice surveys as analysts hold them: long or wide, with availability, levels and weights."""
