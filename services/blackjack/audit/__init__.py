"""What an auditor does with the events, and no key: verify, replay, report."""
