"""An HTTP client for registries: authentication, redirects, retries and limits."""
