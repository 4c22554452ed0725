class SpotterError(Exception):
    """The message gives the cause, and the cure where there is one."""


class Unreachable(SpotterError):
    """The daemon does not answer, or does not let this client in."""


class Refused(SpotterError):
    """The daemon has received a command and did not carry it out."""
