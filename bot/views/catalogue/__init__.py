"""Views for film details, film selection and the catalogue's status."""
