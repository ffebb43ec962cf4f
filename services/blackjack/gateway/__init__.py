"""The play gateway: players' sessions, and the calls to the casino's wallet."""
