"""All the benchmarks, or those named: python -m tests.benchmarks [NAME ...]"""

import gc
import logging
import os
import platform
import sys
import tempfile
from contextlib import ExitStack
from pathlib import Path

import uvloop

from blackjack.playground.local_kafka.broker import LocalKafka
from tests.benchmarks.archives import archive_memory, archives
from tests.benchmarks.beside_release import commands_cpu, followers_cpu
from tests.benchmarks.cluster import brokers, starts
from tests.benchmarks.crowds import crowds, stalled
from tests.benchmarks.evidence import evidence
from tests.benchmarks.followers import followers, system
from tests.benchmarks.gateway import gateway
from tests.benchmarks.in_process import audits, bettors, events
from tests.benchmarks.maintenance import maintenance
from tests.benchmarks.many_tables import million
from tests.benchmarks.office import office_tables, searches
from tests.benchmarks.on_kafka import latency, tables, throughput
from tests.benchmarks.over_time import failover, flood, history, idle
from tests.benchmarks.query_service import queries, streams
from tests.benchmarks.restoring import restores
from tests.benchmarks.signed_log import receipts, signed_audit

ALL = (throughput, latency, tables, events, bettors, audits, idle, history, flood, failover)
ALL += (million, maintenance, starts, brokers, followers, system)
ALL += (crowds, stalled, evidence, followers_cpu, commands_cpu, gateway)
ALL += (queries, streams, signed_audit, receipts, archives, archive_memory, restores)
ALL += (searches, office_tables)
BY_NAME = {benchmark.__name__: benchmark for benchmark in ALL}

if __name__ == "__main__":
    if unknown := set(sys.argv[1:]) - BY_NAME.keys():
        sys.exit(f"No benchmark {', '.join(unknown)}. There are: {', '.join(BY_NAME)}")
    logging.getLogger("aiokafka").setLevel(logging.CRITICAL)
    gc.set_threshold(100_000)  # A long collection in the driver would count as latency.
    print(f"Python {platform.python_version()}, {os.cpu_count()} cores, {platform.machine()}")
    with ExitStack() as stack:
        if not (bootstrap := os.environ.get("BLACKJACK_TEST_KAFKA")):
            folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
            bootstrap = stack.enter_context(LocalKafka(folder)).address
        for name in sys.argv[1:] or BY_NAME:
            print(f"\n{name}: {BY_NAME[name].__doc__}", flush=True)
            uvloop.run(BY_NAME[name](bootstrap))
