"""The diagnosis: its verdict, the equations and signs behind it, and the advice."""
