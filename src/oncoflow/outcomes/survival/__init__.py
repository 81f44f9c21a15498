"""The time to an event, which for some patients is censored."""
