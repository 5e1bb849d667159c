"""What the server and the commands share of recall: its answers, its tools, and its words."""
