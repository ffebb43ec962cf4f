"""The archive's format, and reading it. docs/archive.md describes every byte."""
