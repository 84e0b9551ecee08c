"""The numbers behind a fit's plots."""
