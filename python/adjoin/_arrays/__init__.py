"""The array functions, and the methods of `Array`."""
