"""What Caper raises."""


class Error(Exception):
    """The base of the others."""

    __module__ = "caper"


class OpenError(Error):
    """There is no such AFU or profile, or it can't be used in this way."""

    __module__ = "caper"


class ModelError(Error):
    """A model is unreadable, malformed, too large or not supported."""

    __module__ = "caper"


class InputError(Error, ValueError):
    """An array or an option is not what the call takes."""

    __module__ = "caper"


class OperationError(InputError):
    """The accelerator has refused one operation of a job."""

    __module__ = "caper"
    index: int  # Its place in the job, from 0.


class CardError(Error):
    """The AFU has failed or gone, or the card belongs to the parent of this forked process."""

    __module__ = "caper"
