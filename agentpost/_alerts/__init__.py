"""Tell the human, on the desktop or through a service, that something needs them."""
