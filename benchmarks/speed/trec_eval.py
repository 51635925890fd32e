"""trec_eval built with `-O3`: `python -m benchmarks.speed.trec_eval QRELS RUN...`.

trec_eval's Makefile does not optimise, and nor does conda-forge. pytrec_eval's extension holds
all of 9.0.8 but its main function, at `-O3`. This takes that function's place, for the benchmark's
measures: trec_eval's own code reads the files, scores and prints, in a process for each run.
"""

import os
import sys
from ctypes import (
    CDLL,
    CFUNCTYPE,
    POINTER,
    Structure,
    byref,
    c_char_p,
    c_double,
    c_int,
    c_long,
    c_void_p,
    cast,
)
from importlib.util import find_spec

CUTOFFS = {b"map": None, b"recip_rank": None, b"P": b"10", b"recall": b"1000", b"ndcg_cut": b"10"}
STEPS = {"init": 3, "calc": 5, "add": 4, "average": 4, "print_query": 3, "print": 3}
"""A measure's functions, each with its number of arguments."""
LEVEL, DEPTH, ARGUMENTS = 8, 9, 13
"""Places among trec_eval's options, which are all one word wide."""


def _struct(**fields: type) -> type[Structure]:
    return type("Struct", (Structure,), {"_fields_": list(fields.items())})


Measure = _struct(
    name=c_char_p,
    explanation=c_char_p,
    **{step: CFUNCTYPE(c_int, *[c_void_p] * size) for step, size in STEPS.items()},
)
Value = _struct(name=c_char_p, value=c_double)
Values = _struct(query=c_char_p, queries=c_long, values=POINTER(Value), size=c_long, room=c_long)
Key = _struct(size=c_long, room=c_long, each=POINTER(c_char_p * 3))
Run = _struct(size=c_long, room=c_long, each=POINTER(c_char_p * 4))


def score(library: CDLL, qrels: str, path: str) -> None:
    given = [word for pair in CUTOFFS.items() if pair[1] for word in pair]
    arguments = (c_char_p * (len(given) + 2))(*given)
    options = (c_long * 14)(0, 1)
    options[LEVEL], options[DEPTH] = 1, sys.maxsize
    options[ARGUMENTS] = cast(arguments, c_void_p).value
    key, run, one, total = Key(), Run(), Values(), Values(b"all")
    library.te_get_qrels(options, qrels.encode(), byref(key))
    library.te_get_trec_results(options, path.encode(), byref(run))
    known = c_int.in_dll(library, "te_num_trec_measures").value
    every = (POINTER(Measure) * known).in_dll(library, "te_trec_measures")
    measures = [(m.contents, m) for m in every if m.contents.name in CUTOFFS]
    for values in (one, total):
        for measure, address in measures:
            measure.init(options, address, byref(values))
    judged = {judgments[0]: judgments for judgments in key.each[: key.size]}
    for hits in run.each[: run.size]:
        if judgments := judged.get(hits[0]):
            for each in one.values[: one.size]:
                each.value = 0
            for measure, address in measures:
                measure.calc(options, judgments, hits, address, byref(one))
                measure.add(options, address, byref(one), byref(total))
            total.queries += 1
    for measure, address in measures:
        measure.average(options, address, byref(key), byref(total))
        measure.print(options, address, byref(total))
    library.fflush(None)


if __name__ == "__main__":
    extension = CDLL(find_spec("pytrec_eval_ext").origin)
    for each in sys.argv[2:]:
        if not os.fork():
            score(extension, sys.argv[1], each)
            os._exit(0)
        if os.wait()[1]:
            sys.exit(f"trec_eval failed on {each}")
