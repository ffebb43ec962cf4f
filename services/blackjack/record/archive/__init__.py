"""The archive's format, and reading it. docs/archive-format.md describes every byte."""
