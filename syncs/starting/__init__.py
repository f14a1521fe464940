"""The API that starts one sync, however its images are chosen."""
