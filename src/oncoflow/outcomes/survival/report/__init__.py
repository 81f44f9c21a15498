"""The parts of the report that only a study of survival has."""
