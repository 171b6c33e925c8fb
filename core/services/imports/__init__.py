"""Services that import and export rating histories."""
