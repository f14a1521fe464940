"""Starting plans when a registry's webhook reports a push."""
