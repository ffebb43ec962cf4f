"""The real tables inside your own event loop. See docs/integrating.md."""

from blackjack.serve.runtime.in_process import InProcess

__all__ = ["InProcess"]
