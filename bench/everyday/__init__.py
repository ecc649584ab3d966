"""The scripts that most users would write instead: a few lines on whole arrays."""
