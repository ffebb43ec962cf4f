"""Reading keys and showing scenes: on a full screen, or line by line where there is none."""

import os
import re
import select
import signal
import termios
import tty
from abc import ABC, abstractmethod
from collections import deque
from contextlib import suppress
from dataclasses import replace
from typing import Any, Self

from rich.console import Console
from rich.text import Text

from blackjack.common.terminal.console import plain_console
from blackjack.playground.play.drawing import full_screen, transcript
from blackjack.playground.play.scene import ENTER, LEAVE, Scene

READ_BYTES = 4096
_STDIN, _STDOUT = 0, 1
_KEY = re.compile(r"\x1b[\[O][0-9;]*[@-~]|\r\n|.", re.DOTALL)
_ALIASES = {
    **dict.fromkeys(("\r\n", "\r", "\n"), ENTER),
    **dict.fromkeys(("=", "\x1b[A", "\x1bOA", "\x1b[C", "\x1bOC"), "+"),
    **dict.fromkeys(("_", "\x1b[B", "\x1bOB", "\x1b[D", "\x1bOD"), "-"),
    "\x04": LEAVE,  # Ctrl-D.
}


def open_terminal(*, plain: bool) -> "Terminal":
    console = plain_console()
    has_screen = all(map(os.isatty, (_STDIN, _STDOUT))) and not console.is_dumb_terminal
    return FullScreen(console) if has_screen and not plain else Transcript()


class Terminal(ABC):
    is_animated = False

    def __init__(self) -> None:
        self._keys: deque[str] = deque()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        return None

    @abstractmethod
    def show(self, scene: Scene) -> None: ...

    def key(self, only: str | None = None) -> str | None:
        """Return the next key, if one is waiting. The end of input counts as the key to leave."""
        if not self._keys and select.select([_STDIN], [], [], 0)[0]:
            try:
                typed = os.read(_STDIN, READ_BYTES).decode(errors="ignore")
            except OSError:  # The terminal has gone.
                typed = ""
            self._keys += self._keys_in(typed) if typed else [LEAVE]
        return self._keys.popleft() if self._keys and only in (None, self._keys[0]) else None

    def _keys_in(self, typed: str) -> list[str]:
        return [_ALIASES.get(key, key.lower()) for key in _KEY.findall(typed)]


def say(lines: list[Text]) -> None:
    """Print lines unbroken, so that a command among them can be copied."""
    plain_console().print(Text("\n").join(lines), soft_wrap=True)


class Transcript(Terminal):
    """Prints the table at each question, and reads keys by the line. An empty line is Enter."""

    def __init__(self) -> None:
        super().__init__()
        self._shown: Scene | None = None
        self._is_mid_line = False

    def show(self, scene: Scene) -> None:
        timeless = replace(scene, countdown=None)
        if scene.prompt.text and timeless != self._shown:
            self._shown = timeless
            say([*transcript(scene), Text()])

    def _keys_in(self, typed: str) -> list[str]:
        keys = []
        for key in super()._keys_in(typed.replace("\0", "")):  # Keys in UTF-16 work too.
            if key.isspace() or key == "\ufeff":
                continue
            if key != ENTER or not self._is_mid_line:
                keys.append(key)
            self._is_mid_line = key != ENTER
        return keys


class FullScreen(Terminal):
    """Takes over the terminal, and restores it on leaving, or while Ctrl-Z suspends the game."""

    is_animated = True

    def __init__(self, console: Console) -> None:
        super().__init__()
        self._console = console
        self._shown: object = None
        self._settings: list[Any] = termios.tcgetattr(_STDIN)

    def __enter__(self) -> Self:
        self._take_over()
        return self

    def __exit__(self, *_: object) -> None:
        self._give_back()

    def show(self, scene: Scene) -> None:
        with suppress(OSError):  # The terminal has gone, as the next `key` will find.
            console, size = self._console, os.get_terminal_size(_STDOUT)
            width, height = size.columns or console.width, size.lines or console.height
            if (scene, size) != self._shown:
                self._shown, console.size = (scene, size), (width, height)
                text = Text("\n").join(full_screen(scene, width, height))
                lines = console.render_lines(text, new_lines=False)[-height:]
                blank = console.render_lines(Text(" "), new_lines=False)
                with console:  # One write for the whole screen avoids flicker.
                    console.update_screen_lines(lines + blank * (height - len(lines)))

    def _keys_in(self, typed: str) -> list[str]:
        return [ENTER if key == " " else key for key in super()._keys_in(typed)]

    def _take_over(self) -> None:
        tty.setcbreak(_STDIN)
        self._console.set_alt_screen(True)
        self._console.show_cursor(False)
        self._shown = None
        signal.signal(signal.SIGTSTP, self._suspend)

    def _give_back(self) -> None:
        signal.signal(signal.SIGTSTP, signal.SIG_DFL)
        with suppress(OSError, termios.error):
            # Keys that are still unread were meant for the game, and not for the shell.
            termios.tcsetattr(_STDIN, termios.TCSAFLUSH, self._settings)
            self._console.set_alt_screen(False)
            self._console.show_cursor(True)

    def _suspend(self, *_: object) -> None:
        self._give_back()
        signal.raise_signal(signal.SIGTSTP)
        self._take_over()
