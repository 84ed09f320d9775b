"""The centre: a ledger of questions, and the sampler that adds to it."""
