"""Turns a job's rules into a list of images, each with the digest that will be copied."""
