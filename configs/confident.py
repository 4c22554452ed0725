"""Labels an event only where the model is more than 80% sure."""


def process(frame):
    events = []
    for label in frame.labels:
        if label.confidence > 0.8:
            label.label = f"{label.label} event"
            events.append(label)
    return events
