"""What the commands share: their groups, their flags and their settings."""
