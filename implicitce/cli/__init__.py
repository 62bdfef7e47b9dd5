"""The `implicitce` command, a file per subcommand."""
