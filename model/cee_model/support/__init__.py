"""What every part needs and none is about: files, lines of text, messages and progress."""
