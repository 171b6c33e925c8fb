"""Building, installing and loading a catalogue with its fitted community model."""
