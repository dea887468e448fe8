"""Finding the people whom a text mentions."""
