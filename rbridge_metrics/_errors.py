"""The exceptions and the warning that a caller can catch."""


class InputError(ValueError):
    """The input cannot be evaluated. The message names the cause and the fix."""


class MissingColumnError(InputError):
    """A file lacks a column that an argument names."""


class UnavailableError(RuntimeError):
    """A component that the job needs is missing or broken. The message says how to fix it."""


class RUnavailableError(UnavailableError):
    """No usable R was found, or R stopped before it answered."""


class RFailedError(RUnavailableError):
    """R is installed, but it crashed or hung."""


class RQuirkWarning(UserWarning):
    """A function of `caret` or `rocr` returned a misleading number, because R does."""
