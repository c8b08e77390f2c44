"""What a set of rankings is made of: marginals, spectra and independence."""
