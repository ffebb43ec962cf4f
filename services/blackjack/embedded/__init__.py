"""The public import of `InProcess`."""
