"""What past orders say about which valid builds are likely."""
