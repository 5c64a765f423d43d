"""Options, results and faults in the data, laid out for people."""
