"""The parts of a report that only classes have."""
