"""The Django project: settings, sign-in, roles, the audit trail and the job runner."""
