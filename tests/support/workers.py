"""The worker processes that `--jobs` starts, as Linux shows them."""

from contextlib import suppress
from pathlib import Path


def workers_of(process):
    """Their process ids. multiprocessing's resource tracker is a child too, but no worker."""
    found = []
    for folder in Path("/proc").glob("[0-9]*"):
        with suppress(OSError):
            is_child = int(_status_of(folder.name)[1]) == process.pid
            if is_child and b"spawn_main" in (folder / "cmdline").read_bytes():
                found.append(int(folder.name))
    return sorted(found)


def has_ended(process_id):
    """An orphan that has ended may stay listed, until some process reaps it."""
    try:
        return _status_of(process_id)[0] == "Z"
    except OSError:
        return True


def _status_of(process_id):
    return Path(f"/proc/{process_id}/stat").read_text().rpartition(")")[2].split()
