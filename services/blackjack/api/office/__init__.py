"""The back office: read-only pages for support and operations, under /office/."""
