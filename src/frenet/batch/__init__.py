"""Many photos at once: find them, name their results, and work through them without losing any."""

from frenet.batch.finding import Found, find_photos
from frenet.batch.occupancy import settle
from frenet.batch.outcome import Outcome, Status, as_report
from frenet.batch.pipeline import run
from frenet.batch.planning import Job, plan
from frenet.batch.saving import save
from frenet.batch.sharing import Share
from frenet.batch.sidecars import copy_sidecars
from frenet.batch.surveying import Survey, survey

__all__ = [
    "Found",
    "Job",
    "Outcome",
    "Share",
    "Status",
    "Survey",
    "as_report",
    "copy_sidecars",
    "find_photos",
    "plan",
    "run",
    "save",
    "settle",
    "survey",
]
