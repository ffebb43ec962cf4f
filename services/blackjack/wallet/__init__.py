"""An example wallet: a ledger on SQLite, and a FastStream consumer that keeps it up to date.

Of this project it imports only `blackjack_contracts`, so copy the folder and make it your own.
"""
