"""`blackjack` itself, with round ids that a recorded workload can name."""

from blackjack.cli.main import main
from tests.benchmarks.workload import use_repeatable_rounds

if __name__ == "__main__":
    use_repeatable_rounds()
    main()
