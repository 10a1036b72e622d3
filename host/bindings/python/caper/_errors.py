"""What Caper raises."""

import builtins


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


class MismatchError(Error):
    """An AFU that has taken over a layer has given a result that is not the reference's."""

    __module__ = "caper"


class CardError(Error):
    """The AFU has failed or gone, or the card belongs to the parent of this forked process."""

    __module__ = "caper"
    address: int | None = None  # The program's address that it concerns, if there is one.


class AllocationError(Error, MemoryError):
    """There is no room for an array within the AFU's reach."""

    __module__ = "caper"


class BuildError(Error):
    """`caper build` has refused the sources."""

    __module__ = "caper"


class BusyError(CardError):
    """The card is attached already, or a stream has too many buffers."""

    __module__ = "caper"


class DetachedError(CardError):
    """The AFU is detached or has ended, its server has gone, or this is a forked child."""

    __module__ = "caper"


class TimeoutError(CardError, builtins.TimeoutError):
    """A wait has reached its limit. The AFU works on."""

    __module__ = "caper"


class FaultError(CardError):
    """The AFU has used an address that the program has no such access to."""

    __module__ = "caper"


class JobError(CardError):
    """One job has failed. The next works."""

    __module__ = "caper"
    status: int  # As in caper/afu/job.h.


class AfuError(CardError):
    """The AFU has stopped with an error. Detach and attach again."""

    __module__ = "caper"
    code: int


class ViolationError(AfuError):
    """The AFU has broken a rule of AXI or CAPI."""

    __module__ = "caper"
