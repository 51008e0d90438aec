"""The one error that users see, and the messages that several layers share."""


class InputError(ValueError):
    """Input or settings that cannot be used. The message gives the place and a way out."""


class NoRows(InputError):
    """A sound table without rows. A data set may leave it out."""


def unreadable(name: str, error: OSError) -> InputError:
    return InputError(f"Cannot read {name}: {error.strerror}.")


def needs_formats(what: str, package: str) -> InputError:
    return InputError(
        f"{what} needs {package}. Install sce with its 'formats' extra, or: pip install {package}"
    )
