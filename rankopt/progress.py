"""Where long work tells how far it has come."""

import logging

#: One short line at a time, at level INFO. The command line shows the latest on a terminal.
progress = logging.getLogger("rankopt.progress")
