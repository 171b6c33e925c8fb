"""Views for following Letterboxd diaries."""
