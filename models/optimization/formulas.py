"""Each optimization model's mathematics, in LaTeX. No user's text goes in, only numbers."""

from dataclasses import dataclass, field
from typing import NamedTuple


class Size(NamedTuple):
    """Of the model as a textbook states it. Bounds on single variables are not constraints."""

    items: int
    variables: int
    constraints: int


@dataclass(frozen=True)
class Mathematics:
    """A model as it stands with its options: objective, constraints, what each symbol means, and its size."""

    title: str
    objective: str
    constraints: list[str]
    symbols: dict[str, str]
    size: Size
    parameters: dict[str, float] = field(default_factory=dict)

    def latex(self) -> str:
        """The body of a displayed formula."""
        rows = [rf"\min \quad & {self.objective}"]
        rows += [(r"\text{subject to} \quad & " if not k else "& ") + row for k, row in enumerate(self.constraints)]
        return "\\begin{aligned}\n" + " \\\\\n".join(rows) + "\n\\end{aligned}"

    def legend(self) -> list[str]:
        """A sentence for each symbol and parameter, with mathematics between dollar signs."""
        given = [f"${symbol} = {value:g}$." for symbol, value in self.parameters.items()]
        return [f"${symbol}$ {meaning}." for symbol, meaning in self.symbols.items()] + given

    def size_in_words(self) -> str:
        return "Items: {:,}. Variables: {:,}. Constraints: {:,}.".format(*self.size)

    def markdown(self) -> str:
        legend = "\n".join(f"- {line}" for line in self.legend())
        return f"**{self.title}**\n\n$$\n{self.latex()}\n$$\n\n{legend}\n\n{self.size_in_words()}"


_LOCK = r"x_k - x_l \ge g_{kl} && \text{for each lock of } k \text{ above } l"
_DIFFERENCES = {
    "x_i": "is the score of item $i$",
    "D_{uij}": "is how far judge $u$ puts $i$ above $j$",
    "R_{uij}": "is the confidence in that pair",
}
_RATIOS = {"a_{ij}": "is how many times better $i$ is judged to be than $j$", "w_i": "is the weight of item $i$"}


def close_rankings(
    size: Size, direction: float, width: float, deviation: float, has_locks: bool, bounds: tuple[float, float]
) -> Mathematics:
    symbols, parameters = dict(_DIFFERENCES), dict[str, float]()
    objective = r"\sum_u \sum_{i<j} R_{uij} (D_{uij} - x_i + x_j)^2"
    if direction:
        objective = (
            r"\sum_u \sum_{i<j} R_{uij} \big[ (1 - a) (D_{uij} - x_i + x_j)^2 "
            r"+ a (D_{uij} + c \operatorname{sgn} D_{uij} - x_i + x_j)^2 \big]"
        )
        symbols["a"] = "is the weight of a pair's direction, and $c$ the width of the scale"
        parameters |= {"a": direction, "c": width}
    if deviation:
        objective += r" \\ & + \lambda \sum_{u,i} r_{ui} (x_i - w_{ui})^2"
        symbols["w_{ui}"] = "is judge $u$'s score for $i$, and $r_{ui}$ its weight"
        parameters[r"\lambda"] = deviation
    limits = [
        rf"x_i {sign} {value:g}"
        for sign, value in zip((r"\ge", r"\le"), bounds, strict=True)
        if abs(value) < float("inf")
    ]
    return Mathematics("Close Rankings", objective, [_LOCK] * has_locks + limits, symbols, size, parameters)


def ali_cook_kress(size: Size, has_locks: bool) -> Mathematics:
    rows = [r"x_i - x_j - p_{uij} + q_{uij} = D_{uij}", *[_LOCK] * has_locks, r"p_{uij}, q_{uij} \ge 0"]
    symbols = _DIFFERENCES | {"p_{uij} + q_{uij}": r"is the deviation $\lvert D_{uij} - x_i + x_j \rvert$"}
    return Mathematics("Ali-Cook-Kress", r"\sum_u \sum_{i<j} R_{uij} (p_{uij} + q_{uij})", rows, symbols, size)


def kemeny(size: Size, tie_cost: float | None, has_locks: bool, has_counts: bool) -> Mathematics:
    objective, parameters = r"\sum_{i \ne j} W_{ji} y_{ij}", {}
    rows = [r"y_{ij} + y_{ji} = 1", r"y_{ij} + y_{jk} + y_{ki} \le 2"]
    symbols = {
        "y_{ij}": "is 1 if item $i$ comes before $j$",
        "W_{ij}": "is the weight of the judges who put $i$ above $j$",
    }
    if tie_cost is not None:
        objective = r"\sum_{i \ne j} \big[ (W_{ji} + t T_{ij}) y_{ij} + t W_{ij} (1 - y_{ij} - y_{ji}) \big]"
        rows, parameters = [r"y_{ij} + y_{ji} \le 1", r"y_{ik} \le y_{ij} + y_{jk}"], {"t": tie_cost}
        symbols["T_{ij}"] = "is the weight of those who tie them, and $t$ the cost of a tie on one side only"
    rows += [r"y_{lk} = 0 && \text{for each lock of } k \text{ above } l"] * has_locks
    rows += [
        r"m_r \le \textstyle\sum_{i,j} A_{rij} y_{ij} \le M_r && \text{for each position, quota or gap } r"
    ] * has_counts
    return Mathematics("Kemeny", objective, [*rows, r"y_{ij} \in \{0, 1\}"], symbols, size, parameters)


def footrule(size: Size) -> Mathematics:
    rows = [r"\textstyle\sum_p y_{ip} = 1", r"\textstyle\sum_i y_{ip} = 1", r"y_{ip} \ge 0"]
    symbols = {"y_{ip}": "is 1 if item $i$ stands at position $p$", "C_{ip}": "is the judges' total distance from that"}
    return Mathematics("Footrule", r"\sum_{i,p} C_{ip} y_{ip}", rows, symbols, size)


def chandran_golden_wasil(size: Size) -> Mathematics:
    rows = [r"-e_{ij} \le \log a_{ij} - \log w_i + \log w_j \le e_{ij}"]
    symbols = _RATIOS | {"e_{ij}": "is the error; a second stage keeps their sum and minimises the largest"}
    return Mathematics("Chandran-Golden-Wasil", r"\sum_{i<j} e_{ij}", rows, symbols, size)


def ratio_least_squares(size: Size, *, logarithmic: bool, has_locks: bool = False) -> Mathematics:
    title, objective = "Least squares on ratios", r"\sum_{i \ne j} (a_{ij} - w_i / w_j)^2"
    if logarithmic:
        title, objective = "Logarithmic least squares", r"\sum_{i<j} (\log a_{ij} - \log w_i + \log w_j)^2"
    rows = [r"\textstyle\sum_i w_i = 1", "w_i > 0", *[_LOCK.replace("x_", r"\log w_")] * has_locks]
    return Mathematics(title, objective, rows, _RATIOS, size)
