"""An event loop with virtual time, in which a process can be frozen, or killed, at any await."""

import asyncio
import contextvars
import heapq
import itertools
import math

_OWNER = contextvars.ContextVar("owner", default=None)


class Process:
    """A group of tasks, with every task that they start. While it is frozen none of them runs.

    A killed process is frozen for good, so it runs no `finally`, as after SIGKILL.
    """

    def __init__(self):
        self.frozen_until = 0.0
        self._context = contextvars.Context()
        self._context.run(_OWNER.set, self)

    @property
    def is_dead(self):
        return self.frozen_until == math.inf

    def spawn(self, coroutine):
        return asyncio.get_running_loop().create_task(coroutine, context=self._context.copy())


class VirtualLoop(asyncio.BaseEventLoop):
    """It never sleeps: its clock jumps to the next callback."""

    def __init__(self, pause):
        """`pause` gives the seconds that pass before work for a thread is done, on this one."""
        super().__init__()
        self._now, self._pause = 0.0, pause
        self._queue, self._numbers, self._tasks = [], itertools.count(), []

    def run(self, coroutine):
        """Return its result, and end every other task. Raise the first error of any task."""
        asyncio._set_running_loop(self)
        try:
            main = self.create_task(coroutine)
            while not main.done():
                self._run_next(heeds_freezes=True)
            ended = [task for task in self._tasks if task.done() and not task.cancelled()]
            errors = [error for task in ended if (error := task.exception())]
            while rest := [task for task in self._tasks if not task.done()]:
                for task in rest:
                    task.cancel()
                while self._queue and not all(task.done() for task in rest):
                    self._run_next(heeds_freezes=False)
        finally:
            asyncio._set_running_loop(None)
            self.close()
        if errors:
            raise errors[0]
        return main.result()

    def time(self):
        return self._now

    def create_task(self, coroutine, **options):
        self._tasks.append(task := super().create_task(coroutine, **options))
        return task

    def call_at(self, when, callback, *arguments, context=None):
        context = contextvars.copy_context() if context is None else context
        handle = asyncio.TimerHandle(when, callback, arguments, self, context)
        self._push(max(when, self._now), (handle, context, callback, arguments))
        return handle

    def call_soon(self, callback, *arguments, context=None):
        return self.call_at(self._now, callback, *arguments, context=context)

    call_soon_threadsafe = call_soon

    def run_in_executor(self, _executor, work, *arguments):
        done = self.create_future()

        def run():
            if not done.cancelled():
                try:
                    done.set_result(work(*arguments))
                except Exception as error:
                    done.set_exception(error)

        self.call_later(self._pause(), run)
        return done

    def _push(self, when, call):
        heapq.heappush(self._queue, (when, next(self._numbers), call))

    def _run_next(self, heeds_freezes):
        when, _, call = heapq.heappop(self._queue)
        handle, context, callback, arguments = call
        if handle.cancelled():
            return
        if heeds_freezes:
            self._now, owner = when, context.get(_OWNER)
            if owner and owner.frozen_until > when:
                self._push(owner.frozen_until, call)
                return
        context.run(callback, *arguments)
