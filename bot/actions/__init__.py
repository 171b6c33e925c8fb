"""`Action` classes: the typed payloads of buttons, select menus and forms, grouped by feature."""
