"""Reading the record: its sources, the version gate, and events grouped as commands and rounds."""
