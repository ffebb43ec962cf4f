"""The benchmarks: python -m tests.benchmarks [NAME or GROUP ...]

With no name, this measures the five figures of docs/performance.md. The other groups are optional.
"""

import gc
import logging
import os
import platform
import sys
import sysconfig
import tempfile
import time
from contextlib import ExitStack
from importlib import import_module
from pathlib import Path

import uvloop

from blackjack.playground.local_kafka.broker import LocalKafka

# A benchmark is named here by its module and its function, which takes a broker's address.
GROUPS = {
    "figures": [
        "whole_system.whole_system",
        "beside_release.cpu",
        "pauses.pauses",
        "restoring.restore",
    ],
    "peers": ["on_kafka.quix", "on_kafka.relays", "on_kafka.faststream"],
    "growth": [
        "on_kafka.tables",
        "in_process.bettors",
        "in_process.audits",
        "over_time.idle",
        "over_time.history",
        "over_time.flood",
        "over_time.starts",
        "many_tables.million",
        "maintenance.maintenance",
        "restoring.listing",
        "query_service.queries",
        "crowds.crowds",
        "crowds.stalled",
        "evidence.evidence",
        "office.searches",
        "office.office_tables",
        "signed_log.receipts",
        "archives.archives",
        "archives.archive_memory",
    ],
    "parts": [
        "gateway.gateway",
        "query_service.streams",
        "signed_log.signed_audit",
        "pauses.hangs",
        "jobs.jobs",
    ],
}


def load(path):
    module, name = path.split(".")
    return getattr(import_module(f"tests.benchmarks.{module}"), name)


def listing(groups):
    lines = [__doc__]
    for group, benchmarks in groups.items():
        lines += [f"{group}:", *(f"  {each.__name__:<16}{summary(each)}" for each in benchmarks)]
    return "\n".join(lines)


def summary(benchmark):
    return benchmark.__doc__.splitlines()[0]


def machine():
    """Python is much faster with profile-guided optimisation (PGO), which the image's has."""
    has_pgo = "--enable-optimizations" in (sysconfig.get_config_var("CONFIG_ARGS") or "")
    build = "built with PGO" if has_pgo else "built WITHOUT PGO, so slower than the image's"
    cores = f"{os.cpu_count()} cores ({platform.machine()}) at a load of {os.getloadavg()[0]:.1f}"
    return f"Python {platform.python_version()}, {build}; {cores}"


def run(benchmarks):
    logging.getLogger("aiokafka").setLevel(logging.CRITICAL)
    gc.set_threshold(100_000)  # A long collection in the driver would count as latency.
    print(machine())
    with ExitStack() as stack:
        if not (bootstrap := os.environ.get("BLACKJACK_TEST_KAFKA")):
            folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
            bootstrap = stack.enter_context(LocalKafka(folder)).address
        for benchmark in benchmarks:
            print(f"\n{benchmark.__name__}: {summary(benchmark)}", flush=True)
            began = time.monotonic()
            uvloop.run(benchmark(bootstrap))
            print(f"  This took {time.monotonic() - began:.0f} s.", flush=True)


def main(names):
    groups = {group: list(map(load, paths)) for group, paths in GROUPS.items()}
    choices = {each.__name__: [each] for group in groups.values() for each in group} | groups
    if {"-h", "--help"} & set(names):
        print(listing(groups))
    elif unknown := [name for name in names if name not in choices]:
        sys.exit(f"No benchmark or group is named {', '.join(unknown)}.\n\n{listing(groups)}")
    else:
        run([each for name in names or ["figures"] for each in choices[name]])


if __name__ == "__main__":
    main(sys.argv[1:])
