"""Every Pyomo formulation. The pages in models/ explain each one."""
