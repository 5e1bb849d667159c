"""The chat log: what people and agents said to each other. Pure, and apart from any rendering."""
