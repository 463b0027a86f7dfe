"""Prints src/numeric/temme.rs: the Taylor coefficients of Temme's c_n(eta), in exact arithmetic.

With eta^2 / 2 = m - ln(1 + m): c_0 = 1/m - 1/eta, and c_n = c_{n-1}' / eta + (-1)^n g_n / m,
where g_n is the one constant that cancels the pole at eta = 0 (DLMF 8.12.8 and 8.12.9).
"""
from fractions import Fraction

ROWS, ORDER, LEAST_SHAPE, WIDEST_ETA = 12, 56, 20, 0.8

# m m' = eta (1 + m) gives the series of m term by term.
m = [Fraction(0), Fraction(1)]
for n in range(2, ORDER + 2):
    cross = sum(m[i] * m[n + 1 - i] * (n + 1 - i) for i in range(2, n))
    m.append((m[n - 1] - cross) / (n + 1))
eta_over_m = [Fraction(1)]
for n in range(1, ORDER + 1):
    eta_over_m.append(-sum(m[i + 1] * eta_over_m[n - i] for i in range(1, n + 1)))

rows = [eta_over_m[1:]]
for _ in range(1, ROWS):
    last = rows[-1]
    rows.append([(j + 2) * last[j + 2] - last[1] * rows[0][j] for j in range(len(last) - 2)])

print("//! Coefficients of Temme's uniform expansion. Made by `tests/reference/temme.py`.\n")
print("/// Row n holds the Taylor coefficients of cₙ(η), as far as they matter for shapes from 20")
print("/// and |η| ≤ 0.8.")
print("#[rustfmt::skip]\npub(super) const ROWS: [&[f64]; %d] = [" % ROWS)
for n, row in enumerate(rows):
    kept = [j for j, c in enumerate(row) if abs(c) * WIDEST_ETA**j / LEAST_SHAPE**n > 2e-17]
    length = max(kept, default=0) + 1
    row = [repr(float(c)) for c in row[: length + length % 2]]
    print("    &[")
    for start in range(0, len(row), 3):
        print("        " + ", ".join(row[start : start + 3]) + ",")
    print("    ],")
print("];")
