"""Copies selected images to their destinations: blobs, then manifests, then the tag."""
