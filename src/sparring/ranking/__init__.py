"""From the results of rounds to who is better. Nothing here plays a game.

Results come as `counts[first seat's player, second seat's player]` = (wins, draws, losses) of the first.
"""
