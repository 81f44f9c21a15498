"""Speed beside peers, and accuracy on real and simulated cohorts."""
