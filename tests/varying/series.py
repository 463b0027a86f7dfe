"""Prints the table in src/varying/chain/series.rs: the Chebyshev coefficients of exp(-64 (1 - x) / (1 + x))."""
from mpmath import cos, exp, fdot, mp, pi, tan

mp.dps = 60
POINTS, TERMS = 800, 112
angles = [pi * (j + 0.5) / POINTS for j in range(POINTS)]
values = [exp(-64 * tan(angle / 2) ** 2) for angle in angles]
terms = [fdot(values, [cos(k * angle) for angle in angles]) * (2 if k else 1) / POINTS for k in range(TERMS)]
for row in range(0, TERMS, 4):
    print("   ", *(f"{float(term)!r}," for term in terms[row:row + 4]))
