"""What users see: static HTML that survives saving, and widgets beneath it."""
