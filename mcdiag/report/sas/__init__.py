"""Tables set as PROC REG lists them."""
