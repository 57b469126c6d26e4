"""Methods, as LightningModules, with their backbones, networks and losses."""
