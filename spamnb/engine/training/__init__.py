"""Learning: counting messages, writing the counts to a store, and calibrating afterwards."""
