"""Prints each figure as it is measured, and remembers which targets were missed."""

import math


def p95(values):
    return sorted(values)[math.ceil(len(values) * 0.95) - 1]


class Report:
    def __init__(self):
        self.missed = []
        self._heading = ""

    def heading(self, text):
        self._heading = text
        print(f"\n{text}", flush=True)

    def note(self, text):
        print(f"    {text}", flush=True)

    def figure(self, name, value, unit="", *, most=None, least=None):
        verdict = ""
        if most is not None or least is not None:
            holds = value <= most if least is None else value >= least
            verdict = f"target {least if most is None else most:g}" + ("" if holds else ", MISSED")
            self.missed += [] if holds else [f"{self._heading}: {name}"]
        digits = 0 if value >= 100 or isinstance(value, int) else 1 if value >= 10 else 2
        print(f"  {name:<58}{value:>9,.{digits}f} {unit:<6}{verdict}".rstrip(), flush=True)
