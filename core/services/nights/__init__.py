"""Services for movie nights: planning, date polls, scheduled steps and reveals."""
