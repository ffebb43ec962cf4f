"""`blackjack` itself, with round ids that a recorded workload can name."""

from blackjack.audit import timing
from blackjack.main import main
from tests.benchmarks.workload import HOUR_MS, use_repeatable_rounds

timing.CLOCK_ALLOWANCE_MS = HOUR_MS  # The workload sends its expiries without waiting.

if __name__ == "__main__":
    use_repeatable_rounds()
    main()
