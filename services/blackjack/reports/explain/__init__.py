"""One round, told step by step: found in the record, verified, and put into words."""
