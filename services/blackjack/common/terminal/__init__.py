"""What several commands draw on a terminal."""
