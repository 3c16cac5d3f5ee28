"""Readers of gaze logs, one file for each format."""

from mammogaze.perception.trackers.bids import companions
from mammogaze.perception.trackers.formats import read_log
from mammogaze.perception.trackers.source import LogSettings

__all__ = ["LogSettings", "companions", "read_log"]
