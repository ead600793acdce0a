"""The public functions: validate, choose a driver, return a typed result."""
