"""The settings of servers that tests start: the real ones, and a kind of job that runs a script."""

from portal.settings import *  # noqa: F403
from portal.settings import JOB_KINDS

JOB_KINDS["script"] = "tests.portal.jobs.scripts.ScriptJob"
PASSWORD_HASHERS = ["django.contrib.auth.hashers.MD5PasswordHasher"]  # the real one is slow
