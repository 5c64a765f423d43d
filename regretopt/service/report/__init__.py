"""A report for the owner: what customers want, from the stored interviews. It identifies nobody."""
