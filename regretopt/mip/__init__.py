"""Every Pyomo formulation, the solver back ends, and export. The pages in models/ explain each one."""
