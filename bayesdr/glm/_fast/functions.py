"""The scalar functions that compiled code can apply, written in LLVM instructions.

Every value is a double; a truth value is 0 or 1. Only the C maths library is called.
"""

from collections.abc import Callable, Sequence
from functools import reduce
from itertools import batched
from math import factorial, inf, log, nan, pi, sqrt
from typing import Any

import numpy as np
from llvmlite import ir

from bayesdr.glm._fast.machine import PREFIX, Refused

REAL, INT = ir.DoubleType(), ir.IntType(64)
ARITHMETIC = {"add": "fadd", "sub": "fsub", "mul": "fmul", "truediv": "fdiv", "and": "fmul"}
COMPARISONS = {"lt": "<", "le": "<=", "gt": ">", "ge": ">=", "eq": "==", "neq": "!="}
INSTRUCTIONS = {"abs": "fabs", "sqrt": "sqrt", "trunc": "trunc", "fma": "fmuladd"}
C_LIBRARY = {"gammaln": "lgamma", "arctan2": "atan2"} | {
    name: name for name in ("exp", "log", "expm1", "log1p", "pow", "sin", "cos", "erf", "erfc")
}
# log 2 in two parts, of which the first can be multiplied by an exponent without rounding.
LOG2_HIGH, LOG2_LOW = 6.93147180369123816490e-01, 1.90821492927058770002e-10

type Apply = Callable[..., Any]


def _polynomial(f: Apply, x: Any, coefficients: Sequence[Any]) -> Any:
    """c₀ + c₁x + c₂x² + …, as (c₀ + c₁x) + (c₂ + c₃x)x² + …, whose pairs are computed at once."""
    if len(coefficients) == 1:
        return coefficients[0]
    pairs = [f("fma", p[1], x, p[0]) if len(p) == 2 else p[0] for p in batched(coefficients, 2)]
    return _polynomial(f, f("sqr", x), pairs)


def _digamma(f: Apply, x: Any) -> Any:
    """For x > 0: ψ(x) = ψ(x + 10) − Σ 1/(x + i), and ψ(z) ≈ log z − 1/2z − Σ B₂ₖ/(2k z²ᵏ)."""
    z = f("add", x, 10.0)
    bernoulli = [0.0, 1 / 12, -1 / 120, 1 / 252, -1 / 240, 1 / 132, -691 / 32760]
    series = _polynomial(f, f("reciprocal", f("sqr", z)), bernoulli)
    steps = [f("reciprocal", f("add", x, float(i))) for i in range(10)]
    value = f("sub", f("log", z), f("truediv", 0.5, z), series, *steps)
    return f("switch", f("gt", x, 0.0), value, nan)


def _erfcx(f: Apply, x: Any) -> Any:
    """exp(x²)·erfc(x); past 25 its series (1 − u + 3u² − 15u³ + …)/(x√π), u = 1/2x²."""
    series = _polynomial(f, f("truediv", 0.5, f("sqr", x)), [1.0, -1.0, 3.0, -15.0, 105.0, -945.0])
    far = f("truediv", series, f("mul", x, sqrt(pi)))
    return f("switch", f("gt", x, 25.0), far, f("mul", f("exp", f("sqr", x)), f("erfc", x)))


# Functions in terms of others; `f` applies a function.
DERIVED: dict[str, Apply] = {
    "neg": lambda f, x: f("sub", -0.0, x),
    "sqr": lambda f, x: f("mul", x, x),
    "reciprocal": lambda f, x: f("truediv", 1.0, x),
    "sign": lambda f, x: f("sub", f("gt", x, 0.0), f("lt", x, 0.0)),
    "maximum": lambda f, x, y: f("switch", f("gt", x, y), x, y),
    "minimum": lambda f, x, y: f("switch", f("lt", x, y), x, y),
    "clip": lambda f, x, low, high: f("minimum", f("maximum", x, low), high),
    "or": lambda f, x, y: f("maximum", x, y),
    "invert": lambda f, x: f("sub", 1.0, x),
    "isinf": lambda f, x: f("eq", f("abs", x), inf),
    "isnan": lambda f, x: f("neq", x, x),
    "sigmoid": lambda f, x: f("reciprocal", f("add", 1.0, f("exp", f("neg", x)))),
    "log1mexp": lambda f, x: f("log", f("neg", f("expm1", x))),
    "softplus": lambda f, x: f(
        "add", f("maximum", x, 0.0), f("log1p", f("exp", f("neg", f("abs", x))))
    ),
    "psi": _digamma,
    "erfcx": _erfcx,
}


class Functions:
    """Writes scalar functions at a builder's position.

    While `inline` is set, exponentials and logs are written out without calls or branches, so that
    LLVM computes them for several samples at once. Elsewhere calls are quicker to compile.
    """

    def __init__(self, code: ir.IRBuilder) -> None:
        self.code, self.inline = code, False

    def __call__(self, name: str, *values: Any) -> Any:
        code, args = self.code, [REAL(x) if isinstance(x, float) else x for x in values]
        if name in ARITHMETIC:
            return reduce(getattr(code, ARITHMETIC[name]), args)
        if name in COMPARISONS:
            compare = code.fcmp_unordered if name == "neq" else code.fcmp_ordered
            return code.uitofp(compare(COMPARISONS[name], *args), REAL)
        if name == "switch":
            return code.select(code.fcmp_ordered("!=", args[0], REAL(0)), *args[1:])
        if name in DERIVED:
            return DERIVED[name](self, *args)
        if self.inline and name in ("exp", "expm1", "log", "log1p"):
            return getattr(self, f"_{name}")(*args)
        if name not in INSTRUCTIONS | C_LIBRARY:
            raise Refused(f"the function {name}")
        symbol = PREFIX + C_LIBRARY[name] if name in C_LIBRARY else f"llvm.{INSTRUCTIONS[name]}.f64"
        return code.call(declare(code.module, symbol, REAL, *[REAL] * len(args)), args)

    def _exp(self, x: Any) -> Any:
        """exp(x) = 2ᵏ·exp(r), with k the whole number nearest x/log 2 and r = x − k·log 2."""
        f, code = self, self.code
        rounder = 1.5 * 2.0**52  # adding it leaves a whole number in the last bits
        shifted = f("fma", x, 1 / log(2), rounder)
        k = f("sub", shifted, rounder)
        r = f("fma", k, -LOG2_LOW, f("fma", k, -LOG2_HIGH, x))
        power = code.shl(code.add(code.bitcast(shifted, INT), INT(1023)), INT(52))
        series = _polynomial(f, r, [1 / factorial(i) for i in range(13)])
        value = f("mul", series, code.bitcast(power, REAL))
        return f("switch", f("gt", x, 709.0), inf, f("switch", f("lt", x, -708.0), 0.0, value))

    def _expm1(self, x: Any) -> Any:
        """x·(1 + x/2! + x²/3! + …) near zero, where exp(x) − 1 would lose digits."""
        f = self
        series = f("mul", x, _polynomial(f, x, [1 / factorial(i) for i in range(1, 14)]))
        return f("switch", f("lt", f("abs", x), 0.35), series, f("sub", f("exp", x), 1.0))

    def _log(self, x: Any) -> Any:
        """log(2ᵏ·m) = k·log 2 + 2(s + s³/3 + s⁵/5 + …), for √½ ≤ m < √2 and s = (m − 1)/(m + 1)."""
        f, code = self, self.code
        bits = code.add(code.bitcast(x, INT), INT(_bits(1.0) - _bits(sqrt(0.5))))
        exponent = code.or_(code.lshr(bits, INT(52)), INT(_bits(2.0**52)))
        k = f("sub", code.bitcast(exponent, REAL), 2.0**52 + 1023)
        fraction = code.and_(bits, INT(2**52 - 1))
        m = code.bitcast(code.add(fraction, INT(_bits(sqrt(0.5)))), REAL)
        s = f("truediv", f("sub", m, 1.0), f("add", m, 1.0))
        series = _polynomial(f, f("sqr", s), [2 / i for i in range(1, 21, 2)])
        value = f("switch", f("lt", x, inf), f("fma", k, log(2), f("mul", s, series)), x)
        too_small = f("switch", f("lt", x, 0.0), nan, -inf)
        return f("switch", f("lt", x, float(np.finfo(float).tiny)), too_small, value)

    def _log1p(self, x: Any) -> Any:
        """log(u) for u = 1 + x as it is rounded, plus the rounding error times the slope 1/u."""
        f = self
        u = f("add", 1.0, x)
        correction = f("truediv", f("sub", x, f("sub", u, 1.0)), u)
        return f("add", f("log", u), f("switch", f("isnan", correction), 0.0, correction))


def declare(module: ir.Module, name: str, result: Any, *arguments: Any) -> Any:
    """A function that is defined outside the module."""
    return module.globals.get(name) or ir.Function(module, ir.FunctionType(result, arguments), name)


def _bits(x: float) -> int:
    return int(np.float64(x).view(np.int64))
