"""Sparse derivatives of a cart-pole's collocation, as exported code beside CasADi's compiled C."""
