"""The search for the parts of a diff that broke a case: a noisy bisection, and a test on fresh samples."""
