"""The counting kernels that several methods share."""
