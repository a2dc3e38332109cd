"""Pricers that branch and loop, beside XAD's tape."""
