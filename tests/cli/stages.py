"""A program that runs one command again and again, and kills it in each stage in turn.

    stages.py FOLDER ARGUMENT...

It prints a line of JSON for each run. TFX is imported once, and each run is a fork.
"""

import json
import os
import signal
import sys
import threading
import time
from pathlib import Path

from tfx.orchestration.portable.launcher import Launcher

import implicitce.pipeline.local  # noqa: F401
from implicitce.cli import main
from implicitce.components.files import sha256_of
from implicitce.components.publishing import newest_versions


def arrange(out, survived, pipe):
    run_executor = Launcher._run_executor

    def die(stage):
        os.write(pipe, f"{stage} ".encode())
        os.kill(os.getpid(), signal.SIGKILL)

    def die_at_first_file(stage, folders):
        while not any(files for folder in folders for *_, files in os.walk(folder)):
            time.sleep(0.002)
        die(stage)

    def die_between_the_renames(event, arguments):
        target = Path(arguments[1]) if event == "os.rename" else out
        if target.parent == out / "serving_scann" and target.name.isdecimal():
            die("Pusher")

    def run(launcher, execution):
        if (stage := execution.pipeline_node.node_info.id) in survived:
            return run_executor(launcher, execution)
        folders = [one.uri for outputs in execution.output_dict.values() for one in outputs]
        threading.Thread(target=die_at_first_file, args=(stage, folders), daemon=True).start()
        sys.addaudithook(die_between_the_renames)
        run_executor(launcher, execution)
        return die(stage)  # at the latest, before ML Metadata hears of the result

    Launcher._run_executor = run


def served(out):
    return {
        f"{name}/{version.name}": [
            sha256_of(file) for file in sorted(version.rglob("*")) if file.is_file()
        ]
        for name, version in newest_versions(out).items()
    }


def kill_each_stage(out):
    survived = []
    while True:
        reader, writer = os.pipe()
        if not (child := os.fork()):
            os.dup2(2, 1)
            arrange(out, survived, writer)
            main()
        os.close(writer)
        status = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
        stage = os.read(reader, 100).decode().partition(" ")[0]
        os.close(reader)
        print(json.dumps({"stage": stage, "status": status, "served": served(out)}), flush=True)
        if not stage:
            return
        survived.append(stage)


if __name__ == "__main__":
    kill_each_stage(Path(sys.argv.pop(1)).resolve())
