"""Two example wallets on SQLite, to copy and make your own.

`seamless.py` stands alone, and answers the calls of `blackjack gateway`. The other files are a
wallet that reads the events with FastStream. Of this project they import only the contracts.
"""
