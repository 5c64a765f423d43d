"""What both frameworks share: the pool of options and witnesses, and query iteration."""
