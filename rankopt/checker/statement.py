"""What a certificate is about: the items, the votes as its options count them, and its rules."""

from collections.abc import Collection
from fractions import Fraction
from typing import Any, NamedTuple

from rankopt.checker import votes
from rankopt.checker.fields import RefusalError, choice, record, require, sequence
from rankopt.errors import listed, quoted
from rankopt.instances import Instance

#: The keys of each kind of rule.
RULES = {
    "lock": ("above", "below", "gap"),
    "bounds": ("low", "high"),
    "position": ("item", "best", "worst"),
    "quota": ("items", "top", "at_least", "at_most"),
    "budget": ("cost", "top", "at_most"),
    "proportional": ("items", "share"),
    "parity": ("groups", "within"),
}


class Proven(NamedTuple):
    """What a proof shows, whatever the certificate claims."""

    objective: Fraction
    bound: Fraction
    is_optimal: bool
    is_maximised: bool = False
    remarks: tuple[str, ...] = ()


class Statement:
    """Items are numbered from 0, as the certificate lists them in ``items``."""

    def __init__(
        self, data: Instance, certificate: dict[str, Any], options: Collection[str], rules: Collection[str]
    ) -> None:
        self.data, self.labels = data, list(map(str, sequence(certificate["items"], '"items"')))
        self._number = {label: number for number, label in enumerate(self.labels)}
        own = list(map(str, data.items.tolist()))
        require(len(self._number) == len(self.labels) and len(set(own)) == len(own), "Two items have the same name.")
        missing, extra = sorted(set(own) - set(self.labels)), sorted(set(self.labels) - set(own))
        require(not missing, f"The votes have items that the certificate lacks: {listed(missing, 3)}.")
        require(not extra, f"The certificate has items that the votes lack: {listed(extra, 3)}.")
        #: For each of the data's items, its number here.
        self.numbers = self.items(own)

        self.options = record(certificate["options"], '"options"', optional=[*votes.OPTIONS, *options])
        self.rules: list[dict[str, Any]] = sequence(certificate["rules"], '"rules"')
        for rule in self.rules:
            kind = choice(rule.get("rule") if type(rule) is dict else rule, "The kind of a rule", rules)
            record(rule, f"A {kind} rule", ["rule", *RULES[kind]])
        self.votes = votes.Votes(data, self.numbers, self.options)

    def item(self, label: Any) -> int:
        if str(label) not in self._number:
            raise RefusalError(f"The votes have no item {quoted(label)}.")
        return self._number[str(label)]

    def items(self, labels: Any, name: str = "A group") -> list[int]:
        numbers = [self.item(label) for label in sequence(labels, name)]
        require(len(set(numbers)) == len(numbers), f"{name} lists an item twice.")
        return numbers

    def order(self, certificate: dict[str, Any]) -> list[int]:
        return self.items(sequence(certificate["order"], '"order"', len(self.labels)), "The order")
