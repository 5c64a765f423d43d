"""The HTTP API, its storage and the web page. Needs the `serve` extra."""
