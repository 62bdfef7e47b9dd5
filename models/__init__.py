"""ImplicitCE and the recommenders it is measured against."""
