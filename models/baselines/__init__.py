"""The recommenders ImplicitCE is measured against."""
