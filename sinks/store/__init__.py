"""Every query of biaswatch. Other code takes these names from here, and holds no SQL.

Importing this loads NumPy and SciPy. chdb or the server's driver is loaded when a store is opened.
"""

# ruff: noqa: F401
from ..clickhouse.connection import Row, StoreError
from ..clickhouse.queries import LAST_SECOND, Key, source_batches
from .counting import counted_in_memory, searched_in_memory
from .coverage import MAX_SOURCES, active_sources
from .deletions import Forgotten
from .exporting import STATEMENT_FIELDS, spooled
from .files.backfills import Checkpoint, Refusal, Run, ScopedCheckpoints
from .identity import AuthorKey, variant
from .labels import Answers, Label, Pick
from .periods import Period, PeriodSums
from .posts import PostCounter
from .purge import Erased
from .shifts import ACTIVE_SECONDS, DriftState, RaisedShifts, not_raised
from .statements import PairScope, StoredAnalysis, StoredScore, assemble, stand_ins
from .store import Store
from .verdicts.outcomes import (
    BY_VERDICT,
    VERDICT_OUTCOMES,
    Budget,
    FlaggerInfo,
    VerdictFigures,
    routine_part,
)
from .verdicts.picks import Reference
from .verdicts.sampling import PICKS_A_SHIFT, Sampler, ShiftPicker, sampled_watermarks
from .windows import Window
from .writer import RowMaker, Rows, Writer
