"""Direct links: "this item goes with that one", which a few hundred dimensions cannot hold."""
