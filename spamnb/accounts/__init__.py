"""The user's saved mail accounts: where they are, how their sweeps have gone, and the service that runs those."""
