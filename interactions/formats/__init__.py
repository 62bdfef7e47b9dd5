"""Each kind of file as a `Sheet` of columns, or as `Papers`."""
