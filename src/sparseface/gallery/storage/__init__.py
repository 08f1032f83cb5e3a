"""The gallery file: its schema, transactions, records and derived state."""
