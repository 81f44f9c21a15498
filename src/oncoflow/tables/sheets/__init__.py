"""Tables that are read as text: sample sheets, their ids, and annotations."""
