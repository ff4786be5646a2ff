"""The 2019 fight study."""
