"""Getting chosen images to their destinations: blobs, then manifests, then the tag."""
