"""The operations behind the commands: load, solve, evaluate, check and export."""
