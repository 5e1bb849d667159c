"""The chat log in a terminal."""
