"""The game, as pure functions of a table and a command. Start reading at `play`."""
