"""Outside games behind our interface, and our games behind outside interfaces."""
