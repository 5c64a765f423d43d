"""The database, and the interviews and committees that it stores."""
