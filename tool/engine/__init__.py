"""Runs a job: as a coroutine, as a whole process, and as the child of a portal worker."""
