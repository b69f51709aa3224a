"""CANN's status codes, and the exceptions that carry them back to the caller."""

INVALID_PARAM = 100000
UNINITIALISED = 100001
REPEAT_INITIALISE = 100002
REPEAT_FINALISE = 100037
RT_PARAM_INVALID = 107000
INVALID_DEVICE = 107001
NO_CONTEXT = 107002
STREAM_OF_OTHER_CONTEXT = 107003
NULL_ARGUMENT = 161001
INVALID_ARGUMENT = 161002
OUT_OF_MEMORY = 207001
NO_DEVICE = 207004
NO_STREAM_LEFT = 207008
AI_CPU_TIMEOUT = 507017
AI_CPU_FAULT = 507018
VECTOR_CORE_TIMEOUT = 507034
VECTOR_CORE_FAULT = 507035
DRIVER_ERROR = 507899
TILING_ERROR = 561002
OPP_PATH_NOT_FOUND = 561107


class Refusal(Exception):
    """A failure that CANN reports through a status."""

    def __init__(self, message, status=INVALID_ARGUMENT):
        super().__init__(message)
        self.status = status


class Violation(Refusal):
    """A mistake that CANN may not report, so handling the status must not be able to hide it."""


def require(condition, message, status=INVALID_ARGUMENT):
    if not condition:
        raise Refusal(message, status)
