"""A system returned chunks of text that the documents do not hold.

harness finds a chunk whatever its spacing and punctuation, even with a heading put before it. It
cannot find one that a loader rewrote, that has another number in it, or that comes from an older
copy of a document. Such a chunk counts as text returned, but covers no answer, so the figures may
be too low.

Return the chunk's text as the document has it, or return `{"id": …, "start": …, "end": …}`. If your
pipeline cleans its documents first, make the cleaned ones the dataset.

Effect on a figure: qualified.
"""

CODE = "unplaced-text"
ON_DIFFERENCE = "caveat: some of {system}'s chunks are not in the documents"
