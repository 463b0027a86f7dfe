"""Writes tests/reference/kernels.csv: values of the numerical kernels at 40 digits, by mpmath.

Each comes from another method than the crate's: quadrature of the defining integral for the
incomplete gamma function and Erlang B, the same for quantiles, Talbot's contour for inversion.
"""
import csv
import pathlib

from mpmath import mp, mpf
from scipy.special import gammainccinv

mp.dps = 40
rows = []


def add(kernel, region, law, x, value):
    if value > mpf("1e-300"):
        rows.append([kernel, region, law, repr(float(x)), mp.nstr(value, 20)])


def gamma_tail(shape, x, side):
    """The upper (side 1) or lower (side -1) tail over x^shape e^-x / Gamma(shape)."""
    shape, x = mpf(shape), mpf(x)
    width = 1 / (abs(x - shape) + mp.sqrt(x) + 1)
    log_density = lambda u: shape * side * u - x * mp.expm1(side * u)
    knots = [0, width / 4]
    while log_density(knots[-1]) > -120:
        knots.append(2 * knots[-1])
    return mp.quad(lambda u: mp.exp(log_density(u)), knots, method="gauss-legendre")


def gamma_lead(shape, x):
    return mp.exp(shape * mp.log(x) - x - mp.loggamma(shape))


def small_gamma_tail(shape, x):
    side = 1 if x >= shape else -1
    return side, gamma_tail(shape, x, side) * gamma_lead(mpf(shape), mpf(x))


def around(size):
    near = [size + z * size**0.5 for z in (-30, -12, -6.3, -4, -1.5, -0.1, 0, 0.3, 2, 6.3, 25)]
    far = [size * ratio for ratio in (1e-6, 0.1, 0.33, 0.39, 0.41, 0.6, 1.5, 1.99, 2.01, 3.5, 1e3)]
    return [x for x in near + far if x > 0]


for servers in (1, 2, 7, 32, 33, 47, 100, 144, 715, 1000, 10**4, 10**6, 10**9, 10**12):
    region = "up to 32 servers" if servers <= 32 else "33 to 1000 servers" if servers <= 1000 else "1e4 to 1e12 servers"
    for load in around(servers):
        side, tail = small_gamma_tail(servers + 1, load)
        term = gamma_lead(mpf(servers + 1), mpf(load)) / load
        b = term / (tail if side == 1 else 1 - tail)
        size = lambda value: "; above 1e-10" if value > 1e-10 else "; below 1e-10"
        add("Erlang B", region + size(b), servers, load, b)
        if load < servers:
            c = servers * b / (servers - mpf(load) + load * b)
            add("Erlang C", region + size(c), servers, load, c)

# Powers of two, so that a law with this mean and an scv of its inverse has a scale of exactly 1.
for shape in (2.0**-16, 2.0**-5, 0.5, 2.0, 16.0, 32.0, 1024.0, 2.0**20, 2.0**29):
    region = "shape below 1" if shape < 1 else "shape 1 to 20" if shape < 20 else "shape 20 to 5e8"
    for x in around(shape) + [0.99, 1.01, 30.0]:
        side, tail = small_gamma_tail(shape, x)
        for kernel, wanted in (("gamma upper tail", 1), ("gamma lower tail", -1)):
            if tail > 1e-300:
                add(kernel, region, shape, x, tail if side == wanted else 1 - tail)
    for risk in (0.4, 1e-3, 1e-12, 1e-100) if shape >= 0.5 else (1e-6, 1e-100):
        # Newton's method from SciPy's double: each step doubles the digits.
        x = mpf(gammainccinv(shape, risk))
        for _ in range(4):
            side, tail = small_gamma_tail(shape, x)
            x += ((tail if side == 1 else 1 - tail) - mpf(risk)) * x / gamma_lead(mpf(shape), x)
        add("gamma quantile", region, shape, risk, x)

for risk in (0.3, 1e-2, 1e-9, 1e-50, 1e-250):
    z = mp.findroot(lambda z: mp.log(mp.ncdf(-z) / mpf(risk)), 3)
    sigma = mp.sqrt(mp.log(4))
    add("lognormal quantile", "tail to 1e-250", "lognormal:mean=2,scv=3", risk, mp.exp(sigma * z))

scale = 1 / mp.gamma(3)
tails = {
    "lognormal:mean=2,scv=3": lambda x: mp.ncdf(-mp.log(x) / mp.sqrt(mp.log(4))),
    "weibull:mean=1,shape=0.5": lambda x: mp.exp(-mp.sqrt(x / scale)),
    "pareto:mean=3,shape=1.5": lambda x: min(1, x ** mpf(-1.5)),
    "uniform:min=1,max=4": lambda x: min(1, max(0, (4 - x) / 3)),
}
for law, tail in tails.items():
    for s in (1e-8, 1e-3, 0.5, 7.0, 40.0):
        knots = sorted({mpf(0), mpf(1), mpf(4), mp.inf} | {mpf(4) ** n / s for n in range(-24, 5)})
        add("Laplace transform", "by quadrature", law, s, s * mp.quad(lambda x: mp.exp(-s * x) * (1 - tail(x)), knots))

generator = mp.matrix([[-1000, 600, 100], [2, -5, 1], [0, mpf(1) / 64, -mpf(1) / 32]])
law = "phasetype:initial=0.75/0.25/0,generator=-1000/600/100/2/-5/1/0/0.015625/-0.03125"
for t in (1e-5, 0.1, 3.0, 200.0, 5000.0):
    add("matrix exponential", "rates 32000 apart", law, t, sum(mp.matrix([[0.75, 0.25, 0]]) * mp.expm(generator * t)))

for load in (0.25, 0.75, 0.984375):
    service = lambda s: (1 + 2.5 * s) ** (-1 / mpf(2.5))
    transform = lambda s: 1 / s - (1 - mpf(load)) / (s - load + load * service(s))
    for multiple in (0.01, 1, 4, 9):
        t = multiple * 1.75 / (1 - load)
        add("transform inversion", "M/G/1 wait; tail above 1e-5", load, t, mp.invertlaplace(transform, t, method="talbot"))

with open(pathlib.Path(__file__).with_name("kernels.csv"), "w", newline="") as file:
    csv.writer(file, delimiter="|", lineterminator="\n").writerows([["kernel", "region", "parameter", "x", "value"]] + rows)
