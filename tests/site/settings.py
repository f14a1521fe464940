"""The settings of servers that tests start: the real ones, and a kind of job that runs a script."""

from portal.settings import *  # noqa: F403
from portal.settings import JOB_KINDS, RUN_PAGES

JOB_KINDS["script"] = "tests.portal.jobs.scripts.ScriptJob"
RUN_PAGES["script"] = "tests.portal.jobs.scripts.ScriptPage"
PASSWORD_HASHERS = ["django.contrib.auth.hashers.MD5PasswordHasher"]  # the real one is slow
