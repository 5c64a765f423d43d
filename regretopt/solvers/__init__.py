"""Programs, the back ends that solve them, and small warm LPs."""
