"""Services that import the spreadsheet of a club's earlier nights and ratings."""
