"""Share a file that nothing will write to again. No TensorFlow here."""

import os
import shutil


def link_or_copy(source: str | os.PathLike[str], copy: str | os.PathLike[str]) -> None:
    try:
        os.link(os.path.realpath(source), copy)
    except OSError:  # another file system, one without links, or another user's file
        shutil.copyfile(source, copy)
