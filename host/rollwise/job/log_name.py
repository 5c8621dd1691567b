"""Where the job log goes when the user names no file."""

import re
import time
from pathlib import Path

SAME_SHIFT_S = 4 * 3600


def default_log_path(*names: str | None) -> Path:
    """`JOB-MACHINE-DATE.rwlog` in the current folder. A shift that runs past midnight keeps its log."""
    stem = "-".join(re.findall(r"\w+", " ".join(filter(None, names))))[:60] or "job"
    today, yesterday = (
        Path(f"{stem}-{time.strftime('%Y-%m-%d', time.localtime(time.time() - ago_s))}.rwlog")
        for ago_s in (0, 24 * 3600)
    )
    still_open = yesterday.is_file() and time.time() - yesterday.stat().st_mtime < SAME_SHIFT_S
    return yesterday if still_open and not today.exists() else today
