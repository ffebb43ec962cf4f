"""All that is drawn on a terminal: `play`, the demo, and the other commands' output."""
