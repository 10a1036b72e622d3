"""`caper build`, for tests that name sources."""

import os
import subprocess
from collections.abc import Sequence

from caper import _native
from caper._card import Path
from caper._errors import BuildError


def build(output: Path, *sources: Path, flags: Sequence[str] = ()) -> Path:
    """Builds C++ or RTL into the module `output`, and returns that. `flags` are `caper build`'s.

    A process loads each module once, so give a changed design another name.
    """
    files = [os.path.abspath(source) for source in sources]
    command = [os.fsdecode(_native.command), "build", "--quiet", "-o", output, *files, *flags]
    built = subprocess.run(command, capture_output=True, text=True, errors="replace", check=False)
    if built.returncode != 0:
        raise BuildError((built.stdout + built.stderr).strip())
    return output
