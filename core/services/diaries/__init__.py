"""Services that follow members' Letterboxd diaries through their RSS feeds."""
