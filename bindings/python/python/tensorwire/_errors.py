"""What a file can cause. A wrong argument is a plain TypeError or ValueError."""


class Error(Exception):
    """The base of every error that a file causes. What is not known of the place is None."""

    file: str | None = None
    tensor: str | None = None
    offset: int | None = None
    record: int | None = None

    def __str__(self) -> str:
        # KeyError and OSError would add their own quotes and numbers.
        return Exception.__str__(self)


class MalformedError(Error):
    """The input breaks the rules of its format."""


class ChecksumError(MalformedError):
    """Stored bytes do not match their checksum."""


class UnknownFormatError(Error, ValueError):
    """The input is in no format that is read, or its bytes do not tell which."""


class UnsupportedError(Error):
    """The input may be valid, but uses something that is not read."""


class LimitError(Error):
    """The input is past the limit called `limit`, or else past the machine's memory."""

    limit: str | None = None


class MismatchError(Error, ValueError):
    """What was asked for does not fit the tensor, the model or the output."""


class NotFoundError(Error, KeyError):
    """No tensor has the name."""


class AmbiguousError(Error, LookupError):
    """Several tensors have the name."""


class ForbiddenError(Error):
    """The model names a file outside its folder, or one that is no regular file."""


class FileError(Error, OSError):
    """A file or an object cannot be read or written."""


class MissingFileError(FileError, FileNotFoundError):
    """There is no such file or object."""


class AccessError(FileError, PermissionError):
    """The system or the store denies access."""
