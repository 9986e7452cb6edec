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
