"""Views for movie nights, from planning to the reveal."""
