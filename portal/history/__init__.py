"""What every list of history shares: filters, indexes, paging, its page and its admin."""
