"""Where images live: registries and OCI layout directories, behind one interface."""
