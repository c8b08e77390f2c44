"""Making certificates. Nothing here needs to be trusted: ``rankopt.checker`` decides what a proof shows."""
