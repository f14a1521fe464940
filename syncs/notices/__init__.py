"""Reports a finished sync to webhooks, chat and mail."""
