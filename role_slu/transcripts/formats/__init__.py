"""One reader for each kind of file. Each yields a file's rows as parts of bounded size."""
