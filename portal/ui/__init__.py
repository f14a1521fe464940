"""What every page shares: the menu, helpers for views, middleware and time zones."""
