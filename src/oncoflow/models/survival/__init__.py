"""Models of the time to an event. Each gives a log relative hazard, so a higher score is worse."""
