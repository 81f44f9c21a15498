"""What could make a study's figures mislead."""
