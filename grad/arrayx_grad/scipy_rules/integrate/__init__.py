"""The derivatives of integrals, and of the solutions of differential equations."""
