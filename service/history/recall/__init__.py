"""Picking up past work: sessions ranked for a question, briefs, and the history of a file."""
