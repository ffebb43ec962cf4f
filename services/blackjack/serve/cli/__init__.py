"""The commands `serve` and `pipe`."""
