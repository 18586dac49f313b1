"""The speakers that use a language model or the case bank, with a file for each."""
