"""The stages that only Like2Vec has. Checks, export, verification and the push are shared."""
