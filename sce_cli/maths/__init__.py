"""Pure array maths, and the frameworks as data."""
