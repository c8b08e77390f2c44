"""Writing a file so that a failure loses nothing."""

import os
import shutil
from collections.abc import Mapping
from pathlib import Path

from rankopt.errors import InputError


def replace_file(path: Path, content: str | bytes) -> None:
    """Write a file, leaving any earlier one whole until the new one is complete."""
    replace_files({path: content})


def replace_files(contents: Mapping[Path, str | bytes]) -> None:
    """Write files that belong together. None is replaced until all are complete."""
    drafts: dict[Path, Path] = {}
    try:
        for path, content in contents.items():
            data = content if isinstance(content, bytes) else content.encode(errors="backslashreplace")
            if path.exists() and not path.is_file():  # a device or a pipe must not be replaced
                path.write_bytes(data)
                continue
            target = path.resolve()
            with (draft := target.with_name(f".rankopt-{os.urandom(8).hex()}.tmp")).open("xb") as file:
                drafts[path] = draft
                if target.exists():
                    shutil.copymode(target, draft)
                file.write(data)
                file.flush()
                os.fsync(file.fileno())
        for path, draft in drafts.items():
            draft.replace(path.resolve())
    except OSError as error:
        raise InputError(f"{path} cannot be written: {error.strerror}.") from None
    finally:
        for draft in drafts.values():
            draft.unlink(missing_ok=True)
