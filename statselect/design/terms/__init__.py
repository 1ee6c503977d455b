"""How each term is coded into design columns, and which terms need which."""
