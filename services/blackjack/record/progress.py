"""How a long read says where it stands."""

IDLE_SECONDS = 0.2  # A reader that follows a record gives an empty batch after so long.


class Progress:
    """This one shows nothing."""

    enabled = False

    def show(self, done: int, total: int | None) -> None:
        pass

    def hide(self) -> None:
        pass
