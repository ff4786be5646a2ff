"""The local web app. Its pages draw what Python has computed, and hold no rules."""
