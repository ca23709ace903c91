"""The steps from a table to a corpus: columns, ids, speakers, labels, order and times."""
