"""Real registries, sample images and a slow link, sharing no code with what they test."""
