"""What any program needs: whole outputs, notes, paths and lazy imports."""
