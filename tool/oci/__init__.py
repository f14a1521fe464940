"""The values of the OCI specs: references, manifests, platforms, and tags read as versions."""
