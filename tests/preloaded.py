"""The slow start of a command, done once in the process from which `forked` starts them.

chdb cannot be among it: its import runs a query, and a child would hang on its first.
"""

import gc
import importlib

from biaswatch.processors.extraction.parser import import_spacy_for
from biaswatch.processors.lang.identify import detect

import_spacy_for([])
for name in ("cli.main", "app.backfill", "app.results", "web.server", "stream.kafka.daemon"):
    importlib.import_module(f"biaswatch.{name}")
for name in ("datasketch", "clickhouse_driver", "pyarrow"):
    importlib.import_module(name)
detect("Bonjour")
gc.freeze()
