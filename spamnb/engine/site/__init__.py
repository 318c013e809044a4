"""What a site with several users learns from their spam reports."""
