"""The field's published methods, and the ablations of the MMEC paper."""
