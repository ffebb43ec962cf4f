"""`archive restore`: from any record to topics that are ready to serve."""
