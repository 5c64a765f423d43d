"""The service as tools for an AI assistant, over the Model Context Protocol. Needs the `mcp` extra."""
