"""How two models differ (`versions`): in the weights of their `terms`, and in their `runs`."""
