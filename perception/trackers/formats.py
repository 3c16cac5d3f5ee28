"""Tell a log's format from its content, and hand it to that format's reader."""

from collections.abc import Mapping
from pathlib import Path

from mammogaze.core.errors import blaming, require_file
from mammogaze.core.tables import open_table
from mammogaze.perception.recording import Recording
from mammogaze.perception.trackers import eyetrac6, table
from mammogaze.perception.trackers.source import MAX_LOG_BYTES, LogSettings, Source

START_BYTES = 2**18
_DEFAULTS = LogSettings()


def read_log(
    path: Path, *, columns: Mapping[str, str] | None = None, settings: LogSettings = _DEFAULTS
) -> Recording:
    """Read a gaze log of any known format, or a table of samples or fixations.

    `columns` maps roles to a table's columns, such as `{"time_us": "Stamp", "x": "H", "y": "V"}`.
    """
    require_file(path, max_bytes=MAX_LOG_BYTES)
    source = Source(path, settings, columns or {})
    with blaming(path):
        with path.open("rb") as file:
            start = file.read(START_BYTES)
        if eyetrac6.recognises(start):
            return eyetrac6.read(source)
        return table.read(open_table(path, expect=["time_ms", "start_ms", "x", "y"]), source)
