"""The errors and warnings that users see."""


class InputError(ValueError):
    """Bad input. The message names the file, the cause and the mend; the command exits 2."""


class InputWarning(UserWarning):
    """Something in the input was changed or looks suspect, and the work goes on."""


class OutputError(OSError):
    """A result could not be written, as on a full disk; the command exits 1."""


class RunWarning(RuntimeWarning):
    """A run gave back its results without reaching its end: it diverged, stalled or ran out of time."""
