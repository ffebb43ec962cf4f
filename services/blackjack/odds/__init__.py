"""What the games return: exactly, by enumeration, and as measured on the real engine."""
