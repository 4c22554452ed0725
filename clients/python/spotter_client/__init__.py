"""Receives labels from the Spotter daemon, and sends it commands."""

from spotter_client.control import Control
from spotter_client.daemon import Daemon
from spotter_client.errors import Refused, SpotterError, Unreachable
from spotter_client.messages import Box, Event, Frame, Heartbeat, Label, Message, Model, StreamState
from spotter_client.notices import Gap, Notice, Restart, Resumed, Silence
from spotter_client.subscriber import Subscriber

__all__ = [
    "Box",
    "Control",
    "Daemon",
    "Event",
    "Frame",
    "Gap",
    "Heartbeat",
    "Label",
    "Message",
    "Model",
    "Notice",
    "Refused",
    "Restart",
    "Resumed",
    "Silence",
    "SpotterError",
    "StreamState",
    "Subscriber",
    "Unreachable",
]
