"""What both frameworks share: results, the pool of options and witnesses, and query iteration."""
