"""The notary: the follower that signs the history. See docs/signed-log.md."""
