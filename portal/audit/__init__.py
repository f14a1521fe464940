"""The audit trail and the log of sign-ins."""
