"""Any table or file as typed columns."""
