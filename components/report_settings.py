"""Settings of `report.html`."""

from pydantic import Field

from implicitce.interactions.input_settings import InputSettings
from implicitce.interactions.lists import ItemNames, read_item_names
from implicitce.interactions.settings import Settings


class ReportSettings(Settings):
    item_names: str | None = Field(
        default=None, description="A file of `item_id,name`, to show names in place of ids"
    )

    def read_names(self, reading: InputSettings) -> ItemNames:
        return read_item_names(reading.plain(self.item_names)) if self.item_names else ItemNames()
