"""The evaluation of Like2Vec: recall among unseen items, rating error, and the next item."""
