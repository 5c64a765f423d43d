"""The commands that clients may execute on an interview. Each is a Pydantic model that validates its input."""
