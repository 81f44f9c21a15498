"""The classifier that is registered, and how it scores new samples."""
