"""Set-up that many tests start from, done once."""

import tarfile
from functools import wraps
from io import BytesIO


def built_once(build):
    """`build` fills the current folder. Later calls get a copy of that, and the first result."""
    archive, result = BytesIO(), None

    @wraps(build)
    def fill(workspace):
        nonlocal result
        if archive.getvalue():
            with tarfile.open(fileobj=BytesIO(archive.getvalue())) as files:
                files.extractall(filter="data")
        else:
            result = build(workspace)
            with tarfile.open(fileobj=archive, mode="w") as files:
                files.add(".")
        return result

    return fill
