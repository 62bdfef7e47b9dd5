"""Runs `implicitce` commands, each in a fork of this process, which has only imported modules.

Reads a JSON job a line, and answers each with the command's exit status.
"""

import gc
import importlib
import json
import os
import sys
import tempfile

from implicitce.cli import main

SLOW_TO_IMPORT = (
    "gensim",
    "implicitce.kubeflow.stage",
    "implicitce.pipeline.graph",
    "implicitce.pipeline.like2vec_graph",
)

if __name__ == "__main__":
    for module in SLOW_TO_IMPORT:
        importlib.import_module(module)
    gc.freeze()  # or each fork's collections would copy all of its memory
    for line in sys.stdin:
        if child := os.fork():
            print(os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]), flush=True)
            continue
        job = json.loads(line)
        log = os.open(job["log"], os.O_WRONLY | os.O_CREAT)
        for stream in (1, 2):
            os.dup2(log, stream)
        os.chdir(job["folder"])
        os.environ.update(job["environment"])
        sys.argv, tempfile.tempdir = job["argv"], None
        try:
            main()
        except SystemExit as stop:
            sys.stdout.flush()
            sys.stderr.flush()
            os._exit(stop.code or 0)  # tearing TensorFlow down takes longer than most steps
