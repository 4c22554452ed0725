from typing import Any


def process(frame: Any) -> list[Any]:
    """Labels an event only where the model is more than 80% sure."""
    events = [label for label in frame.labels if label.confidence > 0.8]
    for label in events:
        label.label = f"{label.label} event"
    return events
