"""The public classes that join all the layers below."""
