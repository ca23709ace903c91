"""Every reason for which a table is stopped."""
