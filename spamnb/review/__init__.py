"""The page that `spamnb review` serves. It shows what `accounts.desk` knows, and passes the user's clicks on to it."""
