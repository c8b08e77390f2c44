"""Hand-written methods for a convex quadratic: CG, golden section, Newton, and the active set."""
