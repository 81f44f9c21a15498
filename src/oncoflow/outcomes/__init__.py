"""The kinds of outcome. Each folder is one; the rest of the code reaches it through `oncoflow.outcome`."""
