"""Getting checkpoints cosigned by outside witnesses. See docs/signed-log.md."""
