"""What is said beside a result."""

import logging
import sys
import warnings
from types import FrameType


def warn(message: str) -> None:
    """Warns at the line of the user's own code that made the call."""
    frame: FrameType | None = sys._getframe()
    level = 1
    while frame is not None and frame.f_globals.get("__package__") == __package__:
        frame = frame.f_back
        level += 1
    warnings.warn(message, stacklevel=level)


def log(message: str) -> None:
    logging.getLogger(__package__).info(message)


def show_progress(state: tuple[int, float | None] | None) -> None:
    """Shows the seconds so far and the share of a pass over the data, or with None, takes that line away.

    It writes only where somebody is watching: on a terminal, or in a notebook.
    """
    stream = sys.stderr
    if stream is None or not ("ipykernel" in sys.modules or (hasattr(stream, "isatty") and stream.isatty())):
        return
    line = ""
    if state is not None:
        seconds, share = state
        line = f"Working for {seconds} s" + ("" if share is None else f", {share:.0%} through a pass over the data")
    print(f"\r{line:<60}", end="" if line else "\r", file=stream, flush=True)
