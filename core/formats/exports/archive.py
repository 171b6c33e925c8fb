"""Reads zip archives in memory, with limits on their file count and decompressed size."""

import io
import zipfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import PurePosixPath

from core.errors import ErrorCode, MatineeError
from core.formats.exports.limits import MAX_FILES_IN_ZIP, MAX_UNPACKED_BYTES
from core.formats.tabular.rows import build_count_limit_error
from core.formats.tabular.workbook_reader import CORRUPT_ZIP_ERRORS

_DIRECTORY_ENTRY = b"PK\x01\x02"
# zipfile decompresses the other methods without a bound on memory.
_BOUNDED_METHODS = (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED)


def is_zip(data: bytes) -> bool:
    return data.startswith((b"PK\x03\x04", b"PK\x05\x06"))


class Archive:
    """An uploaded zip. A corrupt, encrypted or oversized one raises `MatineeError`."""

    def __init__(self, data: bytes, name: str) -> None:
        self.name = name
        if data.count(_DIRECTORY_ENTRY) > MAX_FILES_IN_ZIP:
            raise build_count_limit_error(name, MAX_FILES_IN_ZIP, "files")
        with self._translate_zip_errors():
            self._zip = zipfile.ZipFile(io.BytesIO(data))
        self._files = {
            PurePosixPath(info.filename.replace("\\", "/").lower()): info
            for info in self._zip.infolist()
            if not info.filename.endswith(("/", "\\"))
        }
        # macOS adds hidden files when it zips a directory.
        self.paths = [path for path in self._files if not path.name.startswith(".")]
        """The lower-case paths of the files that are not hidden."""

    def unpack(self, paths: Iterable[PurePosixPath]) -> list[bytes]:
        """Return the contents of `paths`, whose total size must not exceed `MAX_UNPACKED_BYTES`."""
        files = [self._files[path] for path in paths]
        if sum(info.file_size for info in files) > MAX_UNPACKED_BYTES:
            raise MatineeError(
                f"{self.name} unpacks to more than {MAX_UNPACKED_BYTES / 1e6:.0f} MB, "
                "which is the limit.",
                ErrorCode.FILE_TOO_LARGE,
            )
        return [self._unpack(info) for info in files]

    def _unpack(self, info: zipfile.ZipInfo) -> bytes:
        if info.flag_bits & 1 or info.compress_type not in _BOUNDED_METHODS:
            raise MatineeError(
                f"{self.name} has a password or an unusual compression. Send the file inside it.",
                ErrorCode.FILE_UNREADABLE,
            )
        # Reading only the declared size bounds the memory, even if the stream is longer.
        with self._translate_zip_errors(), self._zip.open(info) as stream:
            return stream.read(info.file_size)

    @contextmanager
    def _translate_zip_errors(self) -> Iterator[None]:
        try:
            yield
        except CORRUPT_ZIP_ERRORS:
            raise MatineeError(
                f"{self.name} is a damaged zip. Download it again.", ErrorCode.FILE_UNREADABLE
            ) from None
