"""The limits of size and number that a command must keep."""

COMMAND_BYTES_MAX = 16_384  # The largest real command, open_table with a price list, is under 2 KB.
NAME_CHARS_MAX = 128  # Ids, tables, players and client seeds: room for any UUID or hash.
REASON_CHARS_MAX = 500  # A few sentences.
INTEGER_MAX = 2**53 - 1  # Every JSON reader holds integers exactly up to here.
META_PAIRS_MAX = 8  # A ticket, a brand, a session and the like. They stay in the record for ever.
FURTHER_CURRENCIES_MAX = 16  # With their limits they are in every table_shown.
DECKS_MIN = 4
DECKS_MAX = 8
WINDOW_MS_MAX = 86_400_000  # Money should not wait on one decision for more than a day.

# A bettor's best round returns under 32 first stakes (six surrenders at the top price, and
# insurance), so these three keep the sum of a whole round below INTEGER_MAX.
STAKE_MAX = 10**10
PLAYERS_MAX = 10_000
PRICE_MAX = 40_000  # Basis points.
