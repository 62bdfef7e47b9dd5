import signal

from implicitce.cli.options import Assignments, Config


def worker(config: Config = None, assignments: Assignments = None) -> None:
    """Train on this machine for the chief that TF_CONFIG names, until the chief is done.

    It needs no data and writes no files. Of the settings it reads `devices` and `worker_wait`.
    """
    from implicitce.pipeline.settings import load_settings

    compute = load_settings(config, assignments or ()).compute
    from implicitce.cli.terminal import progress_bar, quietly
    from implicitce.models.progress import watching

    signal.signal(signal.SIGINT, signal.SIG_DFL)  # Python's handler cannot end a wait in TensorFlow
    with quietly() as console, progress_bar(console) as draw, watching(draw):
        from implicitce.models.device.workers import work

        work(compute)
