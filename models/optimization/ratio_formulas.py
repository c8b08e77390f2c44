"""The mathematics of the models of ratios."""

from rankopt.models.forms.mathematics import LOCK, Mathematics, Size

_RATIOS = {"a_{ij}": "is how many times better $i$ is judged to be than $j$", "w_i": "is the weight of item $i$"}


def chandran_golden_wasil(size: Size) -> Mathematics:
    rows = [r"-e_{ij} \le \log a_{ij} - \log w_i + \log w_j \le e_{ij}"]
    symbols = _RATIOS | {"e_{ij}": "is the error; a second stage keeps their sum and minimises the largest"}
    return Mathematics("Chandran-Golden-Wasil", r"\sum_{i<j} e_{ij}", rows, symbols, size)


def ratio_least_squares(size: Size, *, logarithmic: bool, has_locks: bool = False) -> Mathematics:
    title, objective = "Least squares on ratios", r"\sum_{i \ne j} (a_{ij} - w_i / w_j)^2"
    if logarithmic:
        title, objective = "Logarithmic least squares", r"\sum_{i<j} (\log a_{ij} - \log w_i + \log w_j)^2"
    rows = [r"\textstyle\sum_i w_i = 1", "w_i > 0"]
    if has_locks:
        rows.append(LOCK.replace("x_", r"\log w_"))
    return Mathematics(title, objective, rows, _RATIOS, size)
