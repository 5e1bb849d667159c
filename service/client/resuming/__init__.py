"""Puts a recorded session where its agent can fork it, and where the shipper leaves it alone."""
