"""The decision report: one HTML file that explains a choice to someone who was not there."""
