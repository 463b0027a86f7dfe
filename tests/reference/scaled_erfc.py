"""Prints src/numeric/scaled_erfc.rs. It needs mpmath."""

from mpmath import chebyfit, erfc, exp, mp, mpf

mp.dps = 50
PIECES, TERMS = 12, 10


def piece(index):
    def scaled(offset):
        u = (index + mpf(1) / 2 + offset) / 16
        z = 4 * u / (1 - u)
        return exp(z * z) * erfc(z)

    terms, error = chebyfit(scaled, [-0.5, 0.5], TERMS, error=True)
    assert error < 4e-17 * scaled(0.5), (index, error / scaled(0.5))
    return [repr(float(term)) for term in reversed(terms)]


print("//! Coefficients of exp(z²) erfc(z). Made by `tests/reference/scaled_erfc.py`.\n")
print("/// Row n holds a polynomial in 16 z / (4 + z) - n - 1/2, from -1/2 to 1/2, good to 4e-17.")
print(f"#[rustfmt::skip]\npub(super) const PIECES: [[f64; {TERMS}]; {PIECES}] = [")
for index in range(PIECES):
    terms = piece(index)
    rows = [", ".join(terms[start : start + 4]) for start in range(0, TERMS, 4)]
    print("    [\n" + "".join(f"        {row},\n" for row in rows) + "    ],")
print("];")
