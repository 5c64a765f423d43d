"""The space of an optimisation model, whose options are found by mixed-integer programs."""
