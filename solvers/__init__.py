"""Mathematics only: nothing here knows of judges or labels."""
