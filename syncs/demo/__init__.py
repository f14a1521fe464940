"""Sample regions, releases and users for `transship demo`."""
