"""What a person can say. Each kind gives its own rules, cuts and likelihood."""
