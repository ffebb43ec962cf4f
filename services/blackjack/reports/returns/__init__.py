"""The report for a period: returns against theory, and all that a regulator asks to see apart."""
