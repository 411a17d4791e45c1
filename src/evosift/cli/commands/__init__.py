"""One module a command, each with a function of the module's name. Heavy imports stay inside it."""
