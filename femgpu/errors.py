"""The errors and warnings that users see."""


class InputError(ValueError):
    """Bad input. The message names the file, the cause and the mend; the command exits 2."""


class InputWarning(UserWarning):
    """Something in the input was changed or looks suspect, and the work goes on."""
