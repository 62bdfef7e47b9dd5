"""Training with the data and the tables on the device, or on several."""
