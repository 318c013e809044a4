"""What only a site with several users needs: their models as a whole, and what their reports teach the site."""
