"""What `odds.figures.house_edge` gives, by game and decks. It takes seconds to work each out."""

from blackjack_contracts.fields import Mode

HOUSE_EDGES: dict[Mode, dict[int, float]] = {
    "live": {
        4: 0.005647372410254,
        5: 0.005931642345687,
        6: 0.006121341594916,
        7: 0.006256931219728,
        8: 0.006358672394815,
    },
    "single": {
        4: 0.005252906729091,
        5: 0.005557669697939,
        6: 0.005760728925566,
        7: 0.005905769533599,
        8: 0.006014115112610,
    },
}
