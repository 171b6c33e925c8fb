"""The `matinee` command line interface. Subcommands use lazy imports to keep `--help` fast."""
