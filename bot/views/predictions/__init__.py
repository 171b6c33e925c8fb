"""Views for predictions, biases and recommendations."""
