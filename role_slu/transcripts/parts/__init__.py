"""What the readers in `formats/` share. Each takes an `InputFile`, and yields `Part`s."""
