"""The command line. One module per command, imported only when it is used."""
