"""What the options are: variables, rules, catalogs and configurations. No solver, no I/O."""
