"""The demo: the real bot and a sample club in a simulated Discord, served as a local web page."""
