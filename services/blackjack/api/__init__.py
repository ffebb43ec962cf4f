"""The query service: a projection of the events into SQL, and HTTP routes that read it."""
