"""The rules of the cards, for the engine and for whoever checks a receipt. They never change."""
