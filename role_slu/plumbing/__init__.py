"""Help that isn't about dialogues: writing files safely, notes, paths and starting Keras."""
