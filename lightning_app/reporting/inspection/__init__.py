"""The findings of ``faultshift inspect``: what was read, and what will harm a model."""
