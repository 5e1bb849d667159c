"""Imports what other tools and machines recorded. It goes by the shipper's route, so it is masked alike."""
