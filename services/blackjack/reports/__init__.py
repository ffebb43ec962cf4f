"""What people read from a record: a round explained, a statement, the return to player."""
