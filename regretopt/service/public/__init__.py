"""What customers may know of a problem."""
