"""Reads the chat log: finds whom a target means, and reads no more of their transcripts than is shown."""
