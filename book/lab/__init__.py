"""The live lab: `meanfield_mrf.py` in the reader's browser. See docs/lab.md."""
