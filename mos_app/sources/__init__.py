"""Where audio comes from: folders, patterns and tables, resolved into one manifest."""
