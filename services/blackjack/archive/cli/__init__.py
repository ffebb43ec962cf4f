"""The commands `archive write`, `archive restore` and `archive trim`."""
