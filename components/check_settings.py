"""Settings of the checks that data must pass before training."""

from implicitce.interactions.settings import Settings


class CheckSettings(Settings):
    pass
