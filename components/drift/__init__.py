"""Today's data against the data of the version being served. No TFX here."""
