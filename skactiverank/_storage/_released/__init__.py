"""Reading what earlier releases stored. Nothing here may follow today's rules."""
