"""A program that stops one action at each of its steps in turn, in a copy of a run's folder.

    faults.py kill|full FOLDER EXPORT ACTION

Copy N is left in `FOLDER.N`. Each child's status is printed; the last child met no fault.
"""

import errno
import itertools
import os
import shutil
import signal
import sys
from pathlib import Path

from implicitce.components.blocking import change_blocklist
from implicitce.components.promotion import promote
from implicitce.components.provenance import read_provenance
from implicitce.components.pruning import prune_versions
from implicitce.components.publishing import SERVING, newest_versions
from implicitce.components.rollback import roll_back
from implicitce.interactions.errors import InputError

NEED_SPACE = {"open", "os.mkdir", "os.link", "os.rename", "fsync"}
FREE_SPACE = {"os.remove", "os.rmdir"}


def act(action, out, export):
    if action == "push":
        champion = int(newest_versions(out)[SERVING].name)
        promote(export, out, read_provenance(export), champion)
    elif action == "block":
        change_blocklist(out, "add", {"b"})
    elif action == "rollback":
        roll_back(out)
    else:
        prune_versions(out, 2)


def arrange(fault, step):
    """A kill comes just before that step. A disk stays full from it on."""
    steps, fsync = itertools.count(), os.fsync

    def hook(event, arguments):
        if event == "open" and not arguments[2] & (os.O_WRONLY | os.O_RDWR):
            return
        if fault == "kill" and event in NEED_SPACE | FREE_SPACE and next(steps) == step:
            os.kill(os.getpid(), signal.SIGKILL)
        if fault == "full" and event in NEED_SPACE and next(steps) >= step:
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    if fault == "full":
        os.fsync = lambda descriptor: (sys.audit("fsync"), fsync(descriptor))
    sys.addaudithook(hook)


def main(fault, folder, export, action):
    for step in itertools.count():
        out = Path(shutil.copytree(folder, f"{folder}.{step}"))
        if not (child := os.fork()):
            arrange(fault, step)
            try:
                act(action, out, Path(export))
            except InputError as error:
                os._exit(2 if "No space left on device" in str(error) else 1)
            os._exit(0)
        status = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
        print(status, flush=True)
        if status in (0, 1):
            return


if __name__ == "__main__":
    main(*sys.argv[1:])
