"""The parts of `generate.py`: writers of files, and the reference readers that judge them."""
