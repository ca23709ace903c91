"""What the readers in `formats/` share, to turn lines, grids and turns into `Part`s."""
