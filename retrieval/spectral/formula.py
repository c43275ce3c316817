"""Arithmetic over named arrays. A formula is parsed and walked, never run as code."""

import ast
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from retrieval.errors import InputError

MAX_LENGTH = 400
# Band means carry rounding of about 1e-8, so a denominator below this is a zero, not a small number.
ZERO = 1e-7


def _divide(top: np.ndarray, bottom: np.ndarray) -> np.ndarray:
    return top / np.where(np.abs(bottom) < ZERO, np.nan, bottom)


OPERATORS: dict[type, Callable[..., Any]] = {
    ast.Add: np.add,
    ast.Sub: np.subtract,
    ast.Mult: np.multiply,
    ast.Div: _divide,
    ast.Pow: np.power,
    ast.USub: np.negative,
    ast.UAdd: np.positive,
}
FUNCTIONS: dict[str, Callable[..., Any]] = {"sqrt": np.sqrt, "abs": np.abs, "log": np.log, "exp": np.exp}

Step = Callable[[Mapping[str, np.ndarray]], Any]


class Formula:
    def __init__(self, text: str) -> None:
        self.names: set[str] = set()
        if len(text) > MAX_LENGTH:
            raise InputError(f"A formula can have at most {MAX_LENGTH} characters.")
        try:
            tree = ast.parse(text.strip().replace("^", "**"), mode="eval")
        except (SyntaxError, ValueError):
            raise InputError(f"'{text}' is not arithmetic. Write it like (nir - red) / (nir + red).") from None
        self._evaluate = self._compile(tree.body)

    def __call__(self, values: Mapping[str, np.ndarray]) -> np.ndarray:
        """Where the formula is undefined the result is NaN, never infinite or zero."""
        with np.errstate(all="ignore"):
            result = self._evaluate(values)
        return np.where(np.isfinite(result), result, np.nan)

    def _compile(self, node: ast.expr) -> Step:
        match node:
            case ast.Constant(value=int() | float() as number) if abs(number) < 1e300:
                return lambda _: np.float64(number)
            case ast.Name(id=name):
                self.names.add(name)
                return lambda values: values[name]
            case ast.BinOp(left, operator, right) if type(operator) in OPERATORS:
                return self._apply(OPERATORS[type(operator)], left, right)
            case ast.UnaryOp(sign, operand) if type(sign) in OPERATORS:
                return self._apply(OPERATORS[type(sign)], operand)
            case ast.Call(ast.Name(id=name), [argument], []) if name in FUNCTIONS:
                return self._apply(FUNCTIONS[name], argument)
        raise InputError(
            f"'{ast.unparse(node)}' is not allowed. Use numbers, bands, + - * / ^, {', '.join(FUNCTIONS)}."
        )

    def _apply(self, function: Callable[..., Any], *operands: ast.expr) -> Step:
        steps = [self._compile(operand) for operand in operands]
        return lambda values: function(*(step(values) for step in steps))
