"""Every feature, through each interface that offers it, at any size."""
