"""A program on a pseudo-terminal, and the screen as a person would see it."""

import fcntl
import os
import select
import struct
import subprocess
import termios
import time

import pyte

from tests.support.tools import ROOT, clean_environment

WAIT_SECONDS = 90


def _take_the_terminal():
    fcntl.ioctl(0, termios.TIOCSCTTY, 0)


class AtATerminal:
    def __init__(self, command, folder, size=(80, 24), **environment):
        self.master, self.slave = os.openpty()
        self.settings = termios.tcgetattr(self.slave)
        self.screen, self.written = pyte.Screen(*size), b""
        self._stream = pyte.ByteStream(self.screen)
        self.resize(*size)
        usual = {"TERM": "xterm-256color", "TMPDIR": str(folder), "PYTHONPATH": str(ROOT)}
        self.process = subprocess.Popen(
            [*map(str, command)],
            stdin=self.slave,
            stdout=self.slave,
            stderr=self.slave,
            cwd=folder,
            env=clean_environment(**usual | {"PYTHONIOENCODING": "utf-8"} | environment),
            start_new_session=True,
            preexec_fn=_take_the_terminal,
        )

    def close(self):
        self.process.kill()
        self.process.wait()
        self.hang_up()
        os.close(self.slave)

    def hang_up(self):
        if self.master is not None:
            os.close(self.master)
            self.master = None

    def resize(self, columns, rows):
        self.screen.resize(rows, columns)
        fcntl.ioctl(self.slave, termios.TIOCSWINSZ, struct.pack("4H", rows, columns, 0, 0))

    @property
    def text(self):
        return "\n".join(self.screen.display)

    @property
    def is_as_it_was(self):
        is_on_its_own_screen = self.written.rfind(b"\x1b[?1049h") > self.written.rfind(
            b"\x1b[?1049l"
        )
        has_its_settings = termios.tcgetattr(self.slave) == self.settings
        return has_its_settings and not is_on_its_own_screen and not self.screen.cursor.hidden

    def press(self, keys):
        os.write(self.master, keys.encode())
        return self

    def sees(self, *texts):
        return self.until(lambda: all(text in self.text for text in texts))

    def until(self, condition):
        deadline = time.monotonic() + WAIT_SECONDS
        while self._read(0.02) or not condition():
            assert time.monotonic() < deadline, self.text
        return self

    def last_words(self):
        """Wait for a clean exit, and return what it printed after it left its screen."""
        self.until(lambda: self.process.poll() is not None and not self._read(0))
        assert (self.process.returncode, self.is_as_it_was) == (0, True), self.text
        words = pyte.Screen(400, 40)
        pyte.ByteStream(words).feed(self.written.rpartition(b"\x1b[?1049l")[2])
        return "\n".join(line.rstrip() for line in words.display).rstrip()

    def _read(self, seconds):
        if not select.select([self.master], [], [], seconds)[0]:
            return False
        data = os.read(self.master, 65_536)
        self.written += data
        self._stream.feed(data)
        return True
