"""Setting a site up from files: `transship apply` and `transship import_config`."""
