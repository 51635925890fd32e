"""Git ignores a run, key or record, so nobody else can check the figure.

The figure stands, but its evidence exists on one machine only. `git check-ignore -v FILE` names
the rule. Remove it, or commit the files with `git add -f`. Runs are stored gzipped, at about
10 bytes a hit; a smaller `depth` makes them smaller. To keep them out of git on purpose, list
them in `runs/.gitignore`, and share them with `harness bundle`.

Outside a git repository this is not checked.

Effect on a figure: unchanged.
"""

CODE = "evidence-not-shared"
ON_DIFFERENCE = "none"
