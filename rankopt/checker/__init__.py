"""The checker of certificates. It reads the votes and the certificate, and computes with whole numbers and fractions.

It imports no model and no solver, so a mistake in those cannot make it accept a false claim.
"""
