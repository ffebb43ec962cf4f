"""One round of blackjack: its cards, its order of play and its payouts.

The engine plays rounds with this code, and a receipt is checked by replaying its round with it.
"""
