"""Following the record: what the query service, the notary and the archive share."""
