"""HTTP as registries need it: sign-in, redirects, retries and limits."""
