"""From a formula's text to terms and expression trees."""
