"""The scripts that an expert would write instead, and tune."""
